# Where this project behaves unlike Kueue on purpose, by area. docs/compatibility.md is generated from it.
# A row's `check`, if it has one, is listed there under "Before you switch". tests/compare/allowances.yaml names rows by topic.

Install and configuration:
- topic: Deployment
  kueue: The Deployment is named `kueue-controller-manager`, and selects `control-plane=controller-manager`.
  here: It is named `kueue-controller`, and selects by the `app.kubernetes.io` labels `name`, `component` and `instance`.
  why: Other operators' Services also select that `control-plane` label, and a Deployment's selector cannot be edited.
  check: Scripts, autoscalers and policies that name the Deployment `kueue-controller-manager`, or select its `control-plane` label, need the new name and labels.
- topic: Webhook outage
  kueue: Every Job outside the system namespaces is refused.
  here: A job that names no queue is accepted, unless the manager would queue it anyway. [A few kinds](operations.md#while-every-replica-is-down) cannot be scaled up, even outside a queue.
  why: An outage of the queue should not stop other work.
- topic: A new LocalQueue named `default`
  kueue: It is created at once, and needs no leader.
  here: Creating it takes about a second, and is refused while no manager leads.
  why: The leader must first point the webhooks at its namespace, or the next Pods would run outside quota.
- topic: A job kind that is taken out of the configuration
  kueue: No controller finishes its Workloads.
  here: Each of its Workloads is [deleted once its Pods have gone](job-kinds.md#disabling-a-kind).
  why: They would hold quota for ever.
- topic: Configuration file
  kueue: Kueue ignores a second YAML document and an unknown kind in `groupKindConcurrency`. It accepts a `burst` or `qps` of 0.
  here: The manager refuses to start with any of those, or with a malformed address, namespace, label key or resource name.
  why: A setting that cannot work should be reported.
- topic: Feature gates that need each other
  kueue: Kueue does not start if a gate is on while a gate that it needs is off.
  here: Turning a gate off also turns off the gates that need it, unless you set those yourself. Gates that v0.20 has removed or locked are still accepted.
  why: A configuration that works with v0.19 goes on working.
- topic: "`controller.cacheSyncTimeout`"
  kueue: It is an integer number of nanoseconds, and limits the whole of the first listing.
  here: It may also be a duration, such as `2m`. It limits how long the first listing may go without a new object.
  why: A large backlog should not stop every start. Every other duration is written like `2m`. Keep the integer if Kueue must read the same file.
- topic: Command line
  kueue: "`list workload` shows deactivated work as pending. An unknown subcommand prints help and succeeds. `create clusterqueue` refuses a limit for a resource with no quota."
  here: Deactivated work is shown as `STOPPED`. An unknown subcommand fails. A resource with only a limit gets a quota of 0. Output templates need kubectl.
  why: A list should show the true state, a typo should fail a script, and a queue with no quota can still borrow. Only kubectl implements its templates.
- topic: Changes in Kueue v0.20
  kueue: v0.19.2 lacks v0.20's new metrics and events, a Deployment's UID in `job-uid`, Spark's memory overhead, a TrainJob runtime's tolerations, and succeeded Pods that count as ready.
  here: All of those work as in v0.20.
  why: v0.20 is the current release.
  check: If you come from v0.19, you get v0.20's defaults, such as the detailed reasons of `QuotaReserved`. The changelog names the gate that restores each old behaviour.
- topic: API versions
  kueue: v0.20 no longer serves v1beta1.
  here: It is served.
  why: Published manifests still use it.

Objects and their status:
- topic: Likely mistakes
  kueue: They are accepted with no warning.
  here: They are accepted with a `kubectl` warning, and so is an annotation for a feature that is not implemented. The job's event, `explain` and `doctor` suggest the name that you probably meant.
  why: A mistyped queue or flavor otherwise shows only as a job that waits.
- topic: Large quantities
  kueue: Any amount is accepted.
  here: An amount past the [limits](operations.md#objects) is refused.
  why: Such an amount is a mistake, and exact arithmetic on it could stall the manager.
- topic: Updates of invalid objects
  kueue: The webhook checks the whole object on each update.
  here: It checks the spec, status and annotations only when they change.
  why: You must still be able to remove the finalizer of an object that today's rules would refuse.
- topic: A Workload's pod templates
  kueue: The CRD lists every field of a template, and drops or refuses unknown ones.
  here: Templates are stored whole. The webhook checks the fields that queueing depends on, so an invalid one gets 403 where Kueue's schema gives 422.
  why: A Workload must still match a Job that uses fields from a newer Kubernetes.
- topic: What a pod set's template holds
  kueue: Kueue adds its scheduling gates, an earlier slice's placement and an AppWrapper's defaults. It drops the labels and annotations of a Pod or StatefulSet.
  here: It is the template as its owner wrote it.
  why: The Workload then shows what was asked for, and not what an earlier admission added.
- topic: Why a Workload waits
  kueue: The condition is rewritten at each attempt.
  here: The condition is rewritten only when the Workload, the kind of reason or the promised time changes. Its amounts can be old, and `explain` has the current ones. `resourceRequests` can be set even if the queue is stopped.
  why: In a deep queue, each change of usage would otherwise cost writes that delay the start of jobs.
- topic: "`PodsReady` on a waiting Workload"
  kueue: It is set to false when the Workload is made, except for a LeaderWorkerSet with no Pods.
  here: It is set to false when the Workload first gets a reason for waiting, or gets quota. A Workload that only waits for its turn does not have it yet.
  why: A write for each job of a deep queue would delay the start of the others.
- topic: A condition's `observedGeneration`
  kueue: "A condition such as `PodsReady` can keep an earlier generation after an edit."
  here: The next write of the status updates it to the current generation.
  why: "`kubectl wait` ignores a condition of an earlier generation."
- topic: A queue's `OverQuota` condition
  kueue: There is none.
  here: It is true while running work uses more quota than an edit has left, or uses a flavor that is no longer listed.
  why: Otherwise nothing says why the queue admits nothing.
- topic: A Cohort's `status.conditions`, and `status.adjustedQuotas`
  kueue: There are no such fields, and Kueue's CRDs drop them.
  here: The conditions report a cycle, usage above quota and a drain. `adjustedQuotas` has [the quota in effect](maintenance.md#seeing-the-effective-quota).
  why: Neither can be seen in the spec.
- topic: Extra labels and annotations
  kueue: There are none.
  here: Jobs and Workloads get `kueue-py.io` annotations, such as the submitter. A Pod group's Workload has `job-uid`, and a StatefulSet's Pods have `pod-group-pod-index`.
  why: Usage reports, user limits and `explain` read them.
  check: A policy that allows only known annotations must allow those of `kueue-py.io`.
- topic: Fields that Kueue rewrites
  kueue: A weight of `0.5` becomes `500m`. A RayJob or AppWrapper loses `suspend` when it starts. A TrainJob gets a runtime patch, and a SparkApplication gets empty templates, even while it does not run.
  here: They stay as written, and `suspend` becomes false.
  why: A GitOps tool sees less drift, and a script can wait for `suspend` to be false on every kind.
- topic: A deactivated Workload
  kueue: A Workload that ran out of time may keep `DeactivationTarget`, and its last run counts against the time limit of its next.
  here: The condition is removed, and the time starts afresh.
  why: A job that is reactivated should get its whole time limit.
- topic: Admission checks after an eviction
  kueue: After a `Retry` with `requeueAfterSeconds`, the Workload can hold its quota for the whole delay. A check may keep its `podSetUpdates`, and a rejected check may lose its `retryCount`.
  here: The quota is freed at once, and `podSetUpdates` are dropped. `retryCount` stays until the Workload is reactivated.
  why: Quota should not idle, and the next admission must not use the last one's updates.
- topic: Finalizers of Workloads
  kueue: A replaced or finished slice keeps `resource-in-use`. The Workload of a StatefulSet or LeaderWorkerSet may lack it.
  here: Every Workload has that finalizer until it is finished.
  why: Deleting a Workload must neither hang nor free the quota of Pods that still run.
- topic: Steps that race
  kueue: A Job is seen as suspended before it starts. A deleted job's Workload is marked finished only if Kueue acts before the garbage collector.
  here: "A Job that starts at once may never get a `Suspended` condition. These can also differ: a finished Workload's last `reclaimablePods`, `PodsReady` around a stop, the `Stopped` events on a deleted StatefulSet's Pods, and the counts of ready, checked and finished Workloads."
  why: With either manager, these depend on which controller acts first.

Messages, events and metrics:
- topic: Messages
  kueue: A message starts with a fixed phrase, and goes on in prose.
  here: A message starts with the same phrase, but the rest differs. Some that are empty in Kueue have text here. The events of a preemption give no priorities, and `QuotaReserved` lists no flavors.
  why: The detail gives the amounts and names that a user needs. `explain` gives the rest.
  check: Check any script that parses more of a message than its opening phrase. Reasons, status codes and opening phrases are the same as Kueue's.
- topic: "`metrics.enableClusterQueueResources`"
  kueue: It is off by default.
  here: It is on by default.
  why: Without it, no metric shows a ClusterQueue's quota or usage.
- topic: Refusals
  kueue: An invalid Job is refused by the validating webhook. A quantity that cannot be parsed gets status 400, with a regular expression as the message.
  here: An invalid new Job is refused by the mutating webhook. A bad quantity gets status 403, with its field's path. A refusal may name a pod set, or a more exact field.
  why: A plain Job then needs one webhook call and not two, and the message says what to mend.
- topic: More events
  kueue: A job gets no event while it waits, and neither does a Workload whose queue is missing or stopped.
  here: Both get one event for each kind of reason. There are also events for a deleted queue that is still in use, a resized slice, a failed start and each stopped Pod.
  why: "`kubectl describe` on a job should say why it does not run."
- topic: Fewer events
  kueue: Each scheduling attempt gets an event, and so does each Pod of a group.
  here: A reason that lasts only a moment gets no event. Only one Pod of a group gets its Workload's events.
  why: Events then delay no start, and the lasting cause is not buried.
- topic: Queue gauges
  kueue: A gauge is set when something happens, so a series can be missing or stale. So can a LocalQueue's `pendingWorkloads`. `resource_pending` has a series for any resource that a job requests.
  here: Gauges are read from the scheduler at each scrape, and are 0 where Kueue has no series yet. `resource_pending` has only the resources that the queue covers.
  why: A stale gauge keeps an alert firing, and users should not be able to add series.
- topic: Counters
  kueue: A LocalQueue's counters reset when it is stopped, and any queue's reset when a custom label changes. A deactivation has no eviction latency, and a replaced slice may not be counted.
  here: Counters do not reset in those cases, and they include deactivations and replaced slices.
  why: A rate over them should have no gaps.

Scheduling:
- topic: Quota and nodes freed by preemption
  kueue: Any waiting Workload may take them.
  here: They are held for the preemptor. Nodes are held against queues of other cohorts too.
  why: Otherwise the preemptor evicts again, or never starts.
- topic: A Workload that fits only once another's victims have left
  kueue: It starts at once.
  here: It starts when those victims have stopped.
  why: Quota is never exceeded, even briefly.
- topic: Preemption loops
  kueue: A few Workloads can evict each other for ever.
  here: One Workload may preempt the same other one [only three to five times](scheduling.md#preemption).
  why: Nothing in such a loop ever finishes.
- topic: Fairness of a preemption
  kueue: Fairness is tested for each victim, before the unneeded victims are spared.
  here: It is tested again on the final victims. Nothing is evicted if the preemptor would end up with a higher share than the victims' queues had.
  why: Sparing the preemptor's own Workloads can raise its share, and the victims would then preempt it back.
- topic: A borrower that the next cycle would preempt
  kueue: Under fair sharing it starts, because a cycle tries only one Workload of each queue.
  here: It waits while queues that have lower shares, and may reclaim, try their other Workloads.
  why: It would be evicted in the instant it started.
- topic: Inadmissible Workloads
  kueue: They are tried again 1 s after quota is freed.
  here: They are tried again at once, or within 1 s if victims are still stopping. One whose last try skipped its first flavors is also tried after 2 minutes.
  why: Quota should not idle.
- topic: A `StrictFIFO` head with invalid requests
  kueue: It blocks the queue.
  here: It is marked inadmissible.
  why: One bad object should not stall the others.
- topic: Searching again for victims
  kueue: If one queue's first Workload loses its victims to another's, it searches for new ones.
  here: A cycle makes at most 16 such searches. They take no victim from a queue that the cycle has already served.
  why: A cycle stays short, and does not undo its own admissions.

Jobs:
- topic: Edits of a queued job
  kueue: Its owner can remove the queue label, unsuspend it or enlarge it. Kueue stops it afterwards, if it notices.
  here: Removing the label is refused, and so is adding Pods to a running job. If an edit unsuspends the job or enlarges its Pods, the webhook suspends the job in the same write, with a warning.
  why: No Pod may be created beyond quota, and changing the number of Pods should not kill those that run.
  check: An edit that removes a job's queue label is refused. So is one that adds Pods to a running job, unless the job is elastic.
- topic: A running job or StatefulSet that shrinks
  kueue: A job is stopped and queued again. A StatefulSet can be scaled only to 0.
  here: Its other Pods run on, and [the difference is given back](lifecycle.md#editing-a-queued-job).
  why: Asking for less should lose no work.
- topic: A JobSet that resumes on another flavor
  kueue: JobSet merges the two flavors' node selectors and tolerations, so its Pods stay `Pending`.
  here: Its Pods get only those of the new flavor.
  why: There may be no node with the labels of both flavors.
- topic: Edits of a queued job's child
  kueue: An edit can enlarge it.
  here: An edit that starts, enlarges or detaches the child [is refused](job-kinds.md#children). An AppWrapper's Deployments and StatefulSets get `kueue.x-k8s.io/podset` in their selector.
  why: No Pod may be created beyond quota. The label lets the webhook check `kubectl scale`.
- topic: Applying a running job's manifest again
  kueue: "Pod templates that are in a list lose their flavor's placement. If the manifest has `suspend: true`, the job is stopped and started again."
  here: The webhook puts the placement back, and an edit that only suspends the job leaves it running.
  why: New Pods would leave their flavor, and a GitOps tool would restart the job at each sync.
- topic: Stopping a job or a Pod
  kueue: Its quota is freed when the job's status shows no active Pods, even if they are still stopping. If the job is deleted or deactivated, it is freed at once.
  here: Its quota is free once [its Pods have ended or gone](lifecycle.md#how-long-a-pod-is-charged), whatever the operator's status says.
  why: The Pods use the nodes until then, and some operators never report a stop.
  check: Quota comes back only when Pods have gone, so a long grace period delays the next job.
- topic: Restoring a stopped job's templates
  kueue: They are restored in the write that suspends the job.
  here: For a RayService, TrainJob, SparkApplication or custom kind, they are restored in a second write.
  why: The job must stop even if its operator refuses the edit of its templates.
- topic: Pods that outlive their job
  kueue: The Workload is finished when the job ends or is deleted, and the Pods run on outside quota.
  here: The Workload is finished when the last Pod has gone, even if a finalizer still holds the job. Until then the Pods are charged, and an eviction deletes them.
  why: Quota should match what runs.
- topic: Replacing a terminating Pod
  kueue: The job's controller may start the replacement beside it, outside quota.
  here: The replacement is [refused until there is room](lifecycle.md#replacing-a-pod), and `recoveryTimeout` starts only then.
  why: Every node drain would otherwise run more than quota allows.
- topic: Pods that use more than their admission
  kueue: A queue's usage is the sum of its admissions.
  here: It includes [the surplus](lifecycle.md#pods-beyond-the-admission), such as extra Pods and injected sidecars.
  why: Nothing should be admitted on room that is in use.
- topic: A JobSet that may restart
  kueue: Its succeeded Jobs give their quota back.
  here: It keeps its quota until it ends.
  why: A restart runs those Jobs again.
- topic: A prebuilt Workload
  kueue: It gets no finalizer from the job that adopts it.
  here: It gets `kueue.x-k8s.io/resource-in-use`.
  why: Deleting it must not free the quota of Pods that still run.
- topic: Pods of Ray, Kubeflow and Spark jobs
  kueue: Kueue counts Ray's `replicas` as written, and only the usual Kubeflow roles. v0.20 refuses a Spark size such as `512Mi`.
  here: Ray's `replicas` is clamped to its minimum and maximum, and every Kubeflow role counts. `spark.executor.instances` and sizes such as `512Mi` are read.
  why: Quota should cover the Pods that the operator creates.
- topic: What operators add to a Pod
  kueue: Resources that are set in Spark's `sparkConf` are not counted.
  here: "[Everything that the operator adds](job-kinds.md#built-in-kinds) is counted."
  why: Quota should cover what the Pods request.
  check: Ray, Kubeflow and Spark jobs can be charged more than before, so their queues may need more quota.
- topic: A RuntimeClass's `scheduling`
  kueue: Only the class's overhead is read.
  here: Its node selector and tolerations count in the choice of a flavor.
  why: The API server adds them to the Pod, and refuses one whose flavor contradicts them.
- topic: Pods that cannot be counted
  kueue: "These run outside quota: an elastic RayService's second cluster, an AppWrapper's undeclared Pods, and the submitter of a RayJob with a `clusterSelector`."
  here: "These are refused: the edit that starts the second cluster, undeclared Pods, a wrapped object of an unknown kind with no `podSets`, and a submitter above 1 CPU and 1Gi."
  why: No Pod may be created beyond quota.
- topic: Kinds that are on by default
  kueue: Spark and the kinds of Kubeflow's first training operator are off, as is the gate `SparkApplicationIntegration`.
  here: All built-in kinds are on, and so is that gate. A job of those kinds that already runs is left running.
  why: Otherwise a job with the queue label would run outside quota, with no warning.
  check: Spark jobs and those of Kubeflow's first training operator are queued if they have the queue label, unless your configuration lists the frameworks.
- topic: The `default` WorkloadPriorityClass
  kueue: Every new job that names no class gets it.
  here: A job does not get it if the job has a prebuilt Workload, or if its namespace may not use the class.
  why: A prebuilt Workload has its own priority, and a job with a forbidden class would be refused.
- topic: LimitRanges
  kueue: The first LimitRange to give a default wins.
  here: A Pod is [charged what the API server gives it](lifecycle.md#what-a-job-asks-for). If several LimitRanges give a default, the largest counts.
  why: The API server applies LimitRanges in no fixed order.
- topic: A RayJob that fails validation, a Spark submission that fails
  kueue: The RayJob is put on hold. The Spark job keeps its quota.
  here: The RayJob is finished unless it has a cluster. The Spark job is finished unless it will be retried.
  why: Quota should be held only while there may be Pods.
- topic: Elastic jobs
  kueue: A slice is replaced when its successor has quota, and the execution time starts again. An evicted slice always gives way to a waiting one.
  here: A slice is replaced only when its successor is admitted, and the execution time carries over. A slice that is deactivated or in backoff is not replaced. A waiting slice's `resourceRequests` show only the extra quota that it needs.
  why: A slow admission check should not stop a running job, and growing should not reset a time limit or skip a backoff.
- topic: An elastic job with Pods that have succeeded
  kueue: A slice has the job's size.
  here: A new slice counts only the Pods that still have work. A slice that shrinks still counts the succeeded Pods whose quota it has given back.
  why: The slice never holds less quota than its Pods need, even between two writes.
- topic: Owner references to custom kinds
  kueue: They set `blockOwnerDeletion`.
  here: They do not set it, whether the owner is a job or a Workload.
  why: A server that enforces owner permissions refuses such a reference for 30 seconds after the CRD arrives, and the job would not be queued.

Pods:
- topic: Editing a queued Pod
  kueue: Its owner can lift the gate, drop the `managed` label or resize it.
  here: Those edits are refused.
  why: Each lets the Pod run outside its quota.
- topic: A group's Pod that does not match its Workload
  kueue: The Pod's role annotation is trusted. An unknown role stops the whole group.
  here: That Pod stays gated, with an event that names the cause, and the group runs on.
  why: One wrong Pod should neither run outside quota nor stop the others.
- topic: Deleting all the Pods of a group
  kueue: They keep their finalizers until the Workload is deleted.
  here: The group ends, unless it was evicted and awaits replacements.
  why: Otherwise `kubectl delete` hangs.
- topic: Disabling the Pod frameworks
  kueue: Queued Pods keep their gates and finalizers.
  here: Pods that are already queued are still admitted, stopped and released. Only new Pods are not queued.
  why: Nothing else would remove their gates and finalizers.
- topic: An evicted group that lacks Pods
  kueue: It does not count as pending.
  here: It counts as pending and inadmissible, and says which Pods it waits for.
  why: Work that waits should show in its queue.

Topology, devices and autoscaling:
- topic: A replaced node, or a slice that grows
  kueue: The topology assignment is sorted again.
  here: A new node takes the failed one's position, or comes last.
  why: The other Pods keep their ranks.
- topic: A Pod that waits for a failed node
  kueue: It is failed with the condition `TerminatedByKueue`.
  here: It also gets the condition `DisruptionTarget`.
  why: The job's program is not at fault, and a Job's `podFailurePolicy` looks for that condition to ignore a failure.
- topic: Running jobs after a topology flavor is edited
  kueue: v0.19 refuses the edit, and v0.20 allows it.
  here: Their new Pods get any tolerations that the flavor has gained, and are placed only on nodes that they select.
  why: Otherwise those Pods would stay Pending while they hold quota.
- topic: Pods that cannot share a node
  kueue: By default, placement does not look at host ports or anti-affinity.
  here: Pods with the same host port, or the same required anti-affinity by hostname, get different nodes.
  why: All but one of them would stay Pending.
- topic: A topology request that waits for provisioning
  kueue: It may preempt when its nodes are chosen.
  here: It takes only free nodes, and retries.
  why: The autoscaler was asked to add nodes for it, so it should not evict other jobs.
- topic: Unknown `kueue.x-k8s.io/podset-*` annotations
  kueue: Ignored.
  here: Refused.
  why: A typo would otherwise scatter the Pods, with no warning.
- topic: A request for a share of a device that cannot be shared
  kueue: It is charged the share.
  here: It is charged the device's whole capacity.
  why: kube-scheduler gives it the whole device.
- topic: Layers of slices that do not divide the pod set
  kueue: Refused.
  here: They are accepted, and the last, partial slice reserves as much room as a full one.
  why: The job can run, and every slice keeps its domain.
- topic: Device selectors
  kueue: They are evaluated with all of Kubernetes' CEL libraries.
  here: They are evaluated with [some of those libraries](nodes.md#selectors), within [limits](operations.md#objects).
  why: Those libraries exist only in Go.
- topic: A changed ProvisioningRequestConfig
  kueue: The ProvisioningRequests of running Workloads are deleted too. If the config is deleted, their check goes back to `Pending`.
  here: Only the requests of Workloads that are not yet admitted are replaced. A running Workload's check stays `Ready`.
  why: The autoscaler may take away the nodes of a deleted request.
- topic: A ProvisioningRequest's PodTemplates
  kueue: They stay until the Workload is deleted.
  here: They are deleted with their request.
  why: Each retry would otherwise leave more of them behind.
- topic: The ProvisioningRequest CRD
  kueue: Kueue looks for it once, at start-up.
  here: It may be installed at any time. Until then the AdmissionCheck is inactive, with the reason `APIUnavailable`.
  why: The order of installation should not matter.

MultiKueue:
- topic: "`status.clusterName`"
  kueue: It is set after the job is created on the worker, and an eviction clears it.
  here: It is set before the job is created on the worker, and cleared once the job has left the worker.
  why: It is the lock that keeps a job in one cluster.
- topic: Evicting or deleting a dispatched job
  kueue: An eviction deactivates the worker's Workload first. A deletion frees the quota at once.
  here: The worker's job is deleted, and [keeps its quota](multikueue.md#how-a-job-is-sent) until it has gone.
  why: Its Pods still run there.
- topic: A dispatched job that fails
  kueue: It is deleted from the worker.
  here: It stays there until it is deleted on the manager.
  why: Its logs say why it failed.
- topic: Deleting a MultiKueueCluster
  kueue: It is deleted at once.
  here: A finalizer keeps it until its jobs have left.
  why: They would otherwise run twice.
- topic: A worker's kubeconfig that stops working
  kueue: The worker's jobs are queued again after `workerLostTimeout`.
  here: The jobs stay on the worker. If the credentials are refused or a new address is wrong, the MultiKueueCluster has the reason `BadKubeConfig`.
  why: The jobs are probably still running.
- topic: A dispatched job on the manager
  kueue: It gets its flavor's node selector, and a Pod gets the whole status of its copy.
  here: Its templates are not changed. A Pod gets only the phase, message and conditions of its copy.
  why: Only the worker places it.
- topic: A worker's kubeconfig in a file
  kueue: With `MultiKueueKubeConfigPathValidation` off, it causes a `DeprecatedPathUsage` event.
  here: It causes no event.
  why: That gate is on by default, so whoever turned it off has chosen this.
- topic: Workers that wait to preempt
  kueue: When the first worker has had its 5 minutes, the one that has waited longest may preempt next.
  here: Any worker may be next. None preempts while another worker has reserved quota for the job.
  why: No job is evicted for one that is about to run elsewhere.
