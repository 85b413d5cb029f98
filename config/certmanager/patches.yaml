# Written by `make generate` from charts/kueue.
apiVersion: v1
kind: Secret
metadata:
  name: kueue-webhook-server-cert
  namespace: kueue-system
$patch: delete
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kueue-manager-config
  namespace: kueue-system
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    integrations:
      frameworks:
      - batch/job
      - jobset.x-k8s.io/jobset
      - kubeflow.org/mpijob
      - kubeflow.org/pytorchjob
      - kubeflow.org/paddlejob
      - kubeflow.org/xgboostjob
      - kubeflow.org/tfjob
      - kubeflow.org/jaxjob
      - trainer.kubeflow.org/trainjob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - workload.codeflare.dev/appwrapper
      - sparkoperator.k8s.io/sparkapplication
      - pod
      - deployment
      - statefulset
      - leaderworkerset.x-k8s.io/leaderworkerset
    internalCertManagement:
      enable: false
    kind: Configuration
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multikueueclusters.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-manager-secrets-role
  namespace: kueue-system
$patch: delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-manager-secrets-rolebinding
  namespace: kueue-system
$patch: delete
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller
  namespace: kueue-system
spec:
  template:
    spec:
      containers:
      - name: manager
        volumeMounts:
        - name: cert
          mountPath: /tmp/k8s-webhook-server/serving-certs
          readOnly: true
        - name: manager-config
          mountPath: /etc/kueue
          readOnly: true
      volumes:
      - name: cert
        secret:
          secretName: kueue-webhook-server-cert
      - name: manager-config
        configMap:
          name: kueue-manager-config
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kueue-mutating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kueue-validating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/kueue-serving-cert
