# What the chart expects of a cluster. The definitions have only the fields that the chart uses.
apiVersion: v1
kind: Namespace
metadata:
  name: faces
  labels: { pod-security.kubernetes.io/warn: restricted }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: scaledobjects.keda.sh }
spec:
  group: keda.sh
  scope: Namespaced
  names: { kind: ScaledObject, plural: scaledobjects }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [scaleTargetRef, triggers]
              properties:
                scaleTargetRef: { type: object, properties: { name: { type: string } } }
                minReplicaCount: { type: integer }
                maxReplicaCount: { type: integer }
                advanced: { type: object, x-kubernetes-preserve-unknown-fields: true }
                triggers:
                  type: array
                  items:
                    type: object
                    properties:
                      type: { type: string }
                      name: { type: string }
                      metadata: { type: object, additionalProperties: { type: string } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: podmonitors.monitoring.coreos.com }
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: { kind: PodMonitor, plural: podmonitors }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [selector]
              properties:
                selector:
                  type: object
                  properties:
                    matchLabels: { type: object, additionalProperties: { type: string } }
                podMetricsEndpoints:
                  type: array
                  items:
                    type: object
                    properties:
                      port: { type: string }
                      interval: { type: string }
                      authorization:
                        type: object
                        properties:
                          credentials: { type: object, properties: { name: { type: string }, key: { type: string } } }
                      relabelings:
                        type: array
                        items:
                          type: object
                          properties:
                            targetLabel: { type: string }
                            replacement: { type: string }
                            sourceLabels: { type: array, items: { type: string } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: prometheusrules.monitoring.coreos.com }
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: { kind: PrometheusRule, plural: prometheusrules }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                groups: { type: array, items: { type: object, x-kubernetes-preserve-unknown-fields: true } }
