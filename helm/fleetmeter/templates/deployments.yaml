{{- range $name, $service := .Values.services }}
{{- $own := merge (dict "component" $name "command" (list "fleetmeter" "serve" $name)) (pick $ "Values" "Release" "Chart") }}
{{- $claim := (include "fleetmeter.access" $own | fromYaml).claim }}
{{- $scales := dig "autoscaling" "enabled" false $service }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "fleetmeter.metadata" $own }}
spec:
  {{- if not $scales }}
  replicas: {{ $service.replicas }}
  {{- end }}
  strategy:
    {{- if and $claim (not $claim.shared) }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels: {{- include "fleetmeter.selector" $own | nindent 6 }}
  template: {{- include "fleetmeter.pod" $own | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "fleetmeter.metadata" $own }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "fleetmeter.selector" $own | nindent 6 }}
{{- end }}
