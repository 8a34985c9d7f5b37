{{- /* Values that cannot work together stop the render. */}}
{{- define "fleetmeter.problems" -}}
{{- $kafka := .Values.kafka }}
{{- $postgres := .Values.postgres }}
{{- if not .Values.image.repository }}
- set image.repository to where you pushed the image
{{- end }}
{{- if not $postgres.host }}
- set postgres.host; examples/cloudnative-pg.yaml makes a Postgres
{{- end }}
{{- if not $postgres.owner.secretName }}
- set postgres.owner.secretName to a Secret with the username and password of the database's owner
{{- end }}
{{- if and $postgres.ca.secretName (ne $postgres.sslMode "verify-full") }}
- postgres.ca would not be used: set postgres.sslMode to verify-full, or remove postgres.ca.secretName
{{- end }}
{{- if not $kafka.brokers }}
- set kafka.brokers; examples/strimzi.yaml makes a Kafka
{{- end }}
{{- if and (not $kafka.tls.enabled) (or $kafka.tls.ca.secretName $kafka.tls.client.secretName) }}
- kafka.tls names a Secret: set kafka.tls.enabled, or remove the name
{{- end }}
{{- if ne (empty $kafka.sasl.username) (empty $kafka.sasl.secretName) }}
- set kafka.sasl.username and kafka.sasl.secretName together
{{- end }}

{{- range $name, $service := .Values.services }}
{{- $scales := dig "autoscaling" "enabled" false $service }}
{{- if and $scales (lt (int $service.autoscaling.maxReplicas) (int $service.replicas)) }}
- raise services.{{ $name }}.autoscaling.maxReplicas to at least its replicas
{{- end }}
{{- if and $scales (eq $name "ingest") (not (dig "requests" "cpu" "" $service.resources)) }}
- autoscaling measures against services.ingest.resources.requests.cpu: set it
{{- end }}
{{- if and $scales (ne $name "ingest") (not (contains "." (join "," $kafka.brokers))) }}
- KEDA, which scales {{ $name }}, runs in another namespace: write kafka.brokers as name.namespace.svc:port
{{- end }}
{{- if and (not $service.service) (gt (int ($scales | ternary (dig "autoscaling" "maxReplicas" 0 $service) $service.replicas)) (int $kafka.topics.partitions)) }}
- services.{{ $name }} could have more replicas than partitions, which would idle: lower them, or raise kafka.topics.partitions
{{- end }}
{{- $claim := (include "fleetmeter.access" (merge (dict "component" $name) (pick $ "Values")) | fromYaml).claim }}
{{- if and $claim (not $claim.shared) (or $scales (gt (int $service.replicas) 1)) }}
- volumes.{{ $claim.name }} takes one writer: set services.{{ $name }}.replicas to 1 without autoscaling or, for a ReadWriteMany claim, set volumes.{{ $claim.name }}.shared
{{- end }}
{{- end }}

{{- $hosts := values .Values.hosts | compact }}
{{- $routed := or .Values.ingress.enabled .Values.gateway.enabled }}
{{- if and $routed (not $hosts) }}
- there is nothing to route: set hosts.http, hosts.grpc or hosts.console
{{- end }}
{{- if and $hosts (not $routed) }}
- nothing routes the hosts: set ingress.enabled or gateway.enabled
{{- end }}
{{- if ne (len $hosts) (len (uniq $hosts)) }}
- give each of hosts a name of its own
{{- end }}
{{- if and .Values.gateway.enabled (not .Values.gateway.parentRefs) }}
- name your Gateway in gateway.parentRefs
{{- end }}
{{- if and .Values.gateway.enabled .Values.tls.secretName }}
- the Gateway's routes reach the pods without TLS: remove tls.secretName, and put the certificate on the Gateway
{{- end }}
{{- if and .Values.monitoring.alerts.enabled (not .Values.monitoring.serviceMonitor.enabled) }}
- the alerts read the labels that the ServiceMonitor gives: set monitoring.serviceMonitor.enabled
{{- end }}

{{- range $tenant := .Values.tenants }}
{{- range .destinations }}
{{- $secrets := append (values (.headers | default dict)) .signing_secret }}
{{- if or (eq (toString .mode) "webhook") (regexMatch "[?@]" (toString .endpoint)) }}{{ $secrets = append $secrets .endpoint }}{{ end }}
{{- range compact $secrets }}
{{- if not (contains "${" (toString .)) }}
- a header, URL or signing secret of tenant {{ $tenant.name }} would sit in a ConfigMap: write it as ${NAME}, and put NAME in the Secret tenantsSecretName
{{- end }}
{{- end }}
{{- if and (eq (toString .mode) "textfile") (not $.Values.volumes.textfile.claimName) }}
- tenant {{ $tenant.name }} has a textfile destination: set volumes.textfile.claimName
{{- end }}
{{- end }}
{{- end }}
{{- if and (regexMatch "[^$]\\$\\{\\w+\\}" (toJson .Values.tenants)) (not .Values.tenantsSecretName) }}
- tenants use ${NAME}: set tenantsSecretName to a Secret that has each NAME
{{- end }}
{{- end }}

{{- with include "fleetmeter.problems" . }}{{ fail . }}{{ end }}
