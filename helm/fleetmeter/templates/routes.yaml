{{- range $name, $listener := include "fleetmeter.ports" . | fromYaml }}
{{- with $host := get $.Values.hosts $name }}
{{- $own := merge (dict "component" $listener.component "suffix" $name) (pick $ "Values" "Release" "Chart") }}
{{- $backend := printf "%s-%s" (include "fleetmeter.name" $) $listener.component }}
{{- if $.Values.ingress.enabled }}
{{- $protocol := print (ternary "GRPC" "HTTP" (eq $name "grpc")) (ternary "" "S" (empty $.Values.tls.secretName)) }}
{{- $annotations := merge (dict) (get $.Values.ingress.annotations $name | default dict) (dict "nginx.ingress.kubernetes.io/backend-protocol" $protocol) }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "fleetmeter.metadata" (merge (dict "annotations" $annotations) $own) }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $.Values.ingress.tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ $backend }}, port: { name: {{ $name }} } }
{{- end }}
{{- if $.Values.gateway.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: {{ ternary "GRPCRoute" "HTTPRoute" (eq $name "grpc") }}
{{ include "fleetmeter.metadata" $own }}
spec:
  parentRefs: {{- toYaml $.Values.gateway.parentRefs | nindent 4 }}
  hostnames: [{{ quote $host }}]
  rules:
    - backendRefs: [{ name: {{ $backend }}, port: {{ $listener.port }} }]
{{- end }}
{{- end }}
{{- end }}
