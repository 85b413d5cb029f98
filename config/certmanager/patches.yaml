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
        image: kueue-py:0.1.0
        imagePullPolicy: IfNotPresent
        command:
        - kueue
        - manager
        args:
        - --config=/etc/kueue/controller_manager_config.yaml
        - --zap-log-level=2
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: KUEUE_NAME_PREFIX
          value: kueue
        ports:
        - name: webhook-server
          containerPort: 9443
          protocol: TCP
        - name: visibility
          containerPort: 8082
          protocol: TCP
        - name: metrics
          containerPort: 8443
          protocol: TCP
        - name: health
          containerPort: 8081
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          failureThreshold: 5
          initialDelaySeconds: 1
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          failureThreshold: 3
          initialDelaySeconds: 15
          periodSeconds: 20
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            cpu: '2'
            memory: 512Mi
          requests:
            cpu: 500m
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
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
