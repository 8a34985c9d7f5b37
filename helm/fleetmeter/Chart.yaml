apiVersion: v2
name: fleetmeter
description: Telemetry service for fleets of AI coding agents
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.27.0-0'
keywords: [opentelemetry, otlp, coding-agents, cost]
