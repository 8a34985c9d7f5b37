{{- $script := "for (const url of process.argv.slice(1)) { const reply = await fetch(url); console.log(url, await reply.text()); if (!reply.ok) process.exitCode = 1; }" }}
{{- $command := list "node" "--input-type=module" "--eval" $script }}
{{- range $name, $_ := .Values.services }}
{{- $command = append $command (printf "http://%s-%s-ops:9464/readyz" (include "fleetmeter.name" $) $name) }}
{{- end }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
{{- $own := merge (dict "component" "test" "command" $command) (pick . "Values" "Release" "Chart") }}
{{- $pod := include "fleetmeter.pod" $own | fromYaml -}}
apiVersion: v1
kind: Pod
{{ include "fleetmeter.metadata" (merge (dict "labels" $pod.metadata.labels "annotations" (merge $hook ($pod.metadata.annotations | default dict))) $own) }}
spec: {{- toYaml $pod.spec | nindent 2 }}
