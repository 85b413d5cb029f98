# In a namespace labelled queues=required, whatever makes Pods names a queue, or is made by the controller of
# something that does. The kinds are those that the shipped configuration queues.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-queue
spec:
  matchConstraints:
    resourceRules:
      - operations: [CREATE, UPDATE, DELETE]
        apiVersions: ["*"]
        apiGroups:
          - ""
          - apps
          - batch
          - jobset.x-k8s.io
          - kubeflow.org
          - leaderworkerset.x-k8s.io
          - ray.io
          - sparkoperator.k8s.io
          - trainer.kubeflow.org
          - workload.codeflare.dev
        resources:
          - appwrappers
          - deployments
          - jaxjobs
          - jobs
          - jobsets
          - leaderworkersets
          - mpijobs
          - paddlejobs
          - pods
          - pytorchjobs
          - rayclusters
          - rayjobs
          - rayservices
          - replicasets
          - sparkapplications
          - statefulsets
          - tfjobs
          - trainjobs
          - xgboostjobs
  matchConditions:
    # Of deletions, only one that leaves something behind is judged. With no policy, a Job's does. The Pods of a queued
    # Deployment, StatefulSet or LeaderWorkerSet hold their own quota, and those of a queued Job stay charged.
    - name: may-run-outside-quota
      expression: >-
        object != null
        || !(oldObject.kind in ["Pod", "ReplicaSet"])
        && !(oldObject.kind in ["Deployment", "StatefulSet", "LeaderWorkerSet"]
             && !("workload.codeflare.dev/appwrapper" in oldObject.metadata.?labels.orValue({})))
        && !(oldObject.kind == "Job" && "kueue.x-k8s.io/queue-name" in oldObject.metadata.?labels.orValue({})
             && oldObject.metadata.?ownerReferences.orValue([]).all(owner, owner.kind == "CronJob"))
        && !oldObject.?status.?conditions.orValue([]).exists(each,
              oldObject.kind == "Job" && each.type in ["Complete", "Failed"] && each.status == "True")
        && (has(request.options.propagationPolicy) ? request.options.propagationPolicy == "Orphan"
            : request.options.?orphanDependents.orValue(
                oldObject.kind == "Job" || "orphan" in oldObject.metadata.?finalizers.orValue([])))
  variables:
    # What these make needs no label. Take a kind out when you disable it.
    - name: queuedKinds
      expression: >-
        ["AppWrapper", "Deployment", "JAXJob", "Job", "JobSet", "LeaderWorkerSet", "MPIJob", "PaddleJob",
         "PyTorchJob", "RayCluster", "RayJob", "RayService", "ReplicaSet", "SparkApplication", "StatefulSet", "TFJob",
         "TrainJob", "XGBoostJob"]
    # The controller references that the manager may follow, after the request and before it: [group, kind, uid].
    - name: owners
      expression: >-
        [object, oldObject].map(each, each == null ? [] : each.metadata.?ownerReferences.orValue([])
          .filter(owner, owner.?controller.orValue(false))
          .map(owner, [owner.apiVersion.contains("/") ? owner.apiVersion.split("/")[0] : "", string(owner.kind),
            string(owner.uid)])
          .filter(owner, owner[0] in ["", "apps", "batch", "jobset.x-k8s.io", "kubeflow.org", "leaderworkerset.x-k8s.io",
            "ray.io", "sparkoperator.k8s.io", "trainer.kubeflow.org", "workload.codeflare.dev"]))
    # A kind's controller can write its status, and a tenant cannot. A LeaderWorkerSet's gives StatefulSets to Pods.
    - name: byTheirController
      expression: >-
        (variables.owners[0] + variables.owners[1]).all(owner,
          authorizer.group(owner[1] == "Pod" ? "leaderworkerset.x-k8s.io" : owner[0])
            .resource(owner[1] == "Pod" ? "leaderworkersets" : owner[1].lowerAscii() + "s")
            .subresource("status").namespace(request.namespace).check("update").allowed())
    - name: byTheManager
      expression: authorizer.group("kueue.x-k8s.io").resource("workloads").subresource("status").check("patch").allowed()
    # A Pod that loses a label is let go by its controller, and runs on beside its replacement.
    - name: harmlessEdit
      expression: >-
        oldObject != null && variables.owners[0] == variables.owners[1] && (object.kind != "Pod"
          ? object.spec == oldObject.spec
          : oldObject.metadata.?labels.orValue({}).all(key,
              key in object.metadata.?labels.orValue({}) && object.metadata.labels[key] == oldObject.metadata.labels[key]))
  validations:
    - message: its Pods would run on outside quota; delete it with the propagation policy Background or Foreground
      expression: object != null
    - message: this namespace runs only queued work; set the label kueue.x-k8s.io/queue-name
      expression: >-
        oldObject != null
        || object.kind != "ReplicaSet" && object.metadata.?labels.orValue({})[?"kueue.x-k8s.io/queue-name"].orValue("") != ""
        || variables.owners[0].exists(owner,
             owner[1] in variables.queuedKinds || owner[1] == "Pod" && object.kind == "StatefulSet")
    - message: only a job's own controller may make or change what the job owns
      expression: object == null || variables.harmlessEdit || variables.byTheirController || variables.byTheManager
    - message: a Pod keeps the label and annotations that tie it to its Workload
      expression: >-
        object == null || oldObject == null || object.kind != "Pod" || variables.byTheManager
        || object.metadata.?labels[?"kueue.x-k8s.io/podset"] == oldObject.metadata.?labels[?"kueue.x-k8s.io/podset"]
           && ["kueue.x-k8s.io/workload", "kueue.x-k8s.io/workload-slice-name"].all(key,
                object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-queue
spec:
  policyName: require-queue
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        queues: required
