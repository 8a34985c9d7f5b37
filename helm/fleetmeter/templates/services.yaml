{{- range $name, $service := .Values.services }}
{{- $own := merge (dict "component" $name) (pick $ "Values" "Release" "Chart") }}
---
# Apart from the public ports, so that a LoadBalancer never exposes it.
apiVersion: v1
kind: Service
{{ include "fleetmeter.metadata" (merge (dict "suffix" (print $name "-ops")) $own) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "fleetmeter.selector" $own | nindent 4 }}
  ports:
    - { name: ops, port: 9464, targetPort: ops }
{{- with $service.service }}
---
apiVersion: v1
kind: Service
{{ include "fleetmeter.metadata" (merge (dict "annotations" .annotations) $own) }}
spec:
  type: {{ .type }}
  selector: {{- include "fleetmeter.selector" $own | nindent 4 }}
  ports:
    {{- range $port, $listener := include "fleetmeter.ports" $ | fromYaml }}
    {{- if eq $listener.component $name }}
    - name: {{ $port }}
      port: {{ $listener.port }}
      targetPort: {{ $port }}
      appProtocol: {{ if $.Values.tls.secretName }}https{{ else if eq $port "grpc" }}kubernetes.io/h2c{{ else }}http{{ end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
