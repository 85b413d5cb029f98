# These are the differences that `make compare` accepts, each under the topic of its row in tools/differences.yaml.
# `Allowance` in allowances.py describes the fields. Keep each pattern as narrow as the difference.

Changes in Kueue v0.20:
- where: metric kueue_(local_queue_)?(execution_time|workload_recovery_wait_time)_seconds_count .*
  kueue: absent
- {where: 'metric kueue_pending_scheduling_hashes .*', kueue: absent}
- {where: 'Event WorkloadPriorityClassNotFound on .*', kueue: absent}
- {scenario: deployment, where: 'Workload \S+ metadata.labels.kueue.x-k8s.io/job-uid', here: <uid of Deployment web>}
- scenario: .*-sparkapplication
  where: .*(memory|\.resources\.limits).*
- {scenario: kind-trainjob, where: 'TrainJob sample spec.runtimePatches.*\.tolerations\[.*'}
- scenario: pod-group
  step: workers ended
  where: Workload team status.conditions\[PodsReady\].*

A Workload's pod templates:
- where: reply to a pod template with no containers .*

What a pod set's template holds:
- {where: 'Workload \S+ spec.podSets\[\S+\].template.spec.schedulingGates', here: absent}
- scenario: .*elastic
  where: Workload job-elastic-<[23]> spec.podSets\[main\].template.(metadata.\w+.kueue.x-k8s.io/.*|spec.(nodeSelector|tolerations))
  here: absent
- where: Workload appwrapper-\S+ spec.podSets\S+.template.spec.(dnsPolicy|preemptionPolicy|schedulerName|terminationGracePeriodSeconds)
  here: absent
- {where: 'Workload (pod|statefulset)-\S+ spec.podSets\[main\].template.metadata\..*', kueue: absent}

Extra labels and annotations:
- {where: '\S+ \S+ metadata.annotations.kueue-py.io/.*', kueue: absent}
- {where: Workload team metadata.labels.kueue.x-k8s.io/job-uid, kueue: absent}
- {where: 'Pod db-\d metadata.labels.kueue.x-k8s.io/pod-group-pod-index', kueue: absent}

Fields that Kueue rewrites:
- {where: 'ClusterQueue \S+ spec.fairSharing.weight', kueue: 500m, here: '0\.5'}
- {where: (RayJob|AppWrapper) sample spec.suspend, kueue: absent, here: 'false'}
- {where: TrainJob sample spec.runtimePatches, kueue: '\[\{"manager":"kueue.x-k8s.io/manager".*', here: absent}
- {where: SparkApplication sample spec.(driver|executor).template, here: absent}

Why a Workload waits:
- where: Workload \S+ status.conditions\[QuotaReserved\].message
  same_start: "couldn't assign flavors to pod set \\S+ insufficient unused quota for \\S+ in flavor \\S+"
- {scenario: cluster-queue-stopped|pod-group-evicted, where: 'Workload \S+ status.resourceRequests', kueue: absent, sometimes: true}

"`PodsReady` on a waiting Workload":
- {scenario: .*-fifo, where: 'Workload job-(twin|small)-\S+ status.conditions\[PodsReady\]', here: absent}
- {scenario: leaderworkerset, where: 'Workload \S+ status.conditions\[PodsReady\]', kueue: absent}

A condition's `observedGeneration`:
- {where: 'Workload \S+ status.conditions\S+.observedGeneration', kueue: earlier}

A queue's `OverQuota` condition:
- {scenario: quota-lowered, where: 'ClusterQueue \S+ status.conditions\[OverQuota\]', kueue: absent}

A deactivated Workload:
- scenario: execution-time
  where: Workload \S+ status.(accumulatedPastExecutionTimeSeconds|conditions\[DeactivationTarget\])
  here: absent

Admission checks after an eviction:
- {scenario: check-long-retry, step: backing off, where: .*, sometimes: true}
- {scenario: check-answers, where: 'Workload \S+ status.admissionChecks\S+.podSetUpdates', here: absent}
- {scenario: check-answers, step: rejected, where: 'Workload \S+ status.admissionChecks\S+.retryCount', kueue: absent}

Finalizers of Workloads:
- {where: 'Workload job-elastic-\S+ metadata.finalizers', here: absent}
- {where: 'Workload (statefulset|leaderworkerset)-\S+ metadata.finalizers', kueue: absent}

Steps that race:
- {where: 'Job \S+ status.conditions\[Suspended\]', here: absent, sometimes: true}
- {where: 'Job \S+ status.conditions\[Suspended\]', kueue: absent, sometimes: true}
- step: .*(ended|room made|failed|let go|runs again)
  where: Workload job-\S+ status.reclaimablePods.*
  sometimes: true
- {scenario: reclaimable-pods, step: failed, where: 'Workload job-second-\S+ status.conditions\[PodsReady\].*', sometimes: true}
- step: .*deleted|scaled down|stopped
  where: metric kueue_(local_queue_)?finished_workloads_total .*
  sometimes: true
# Kueue stops a Pod only if it sees the deleted Workload before the garbage collector has deleted the Pod.
- {scenario: statefulset, step: deleted, where: 'Event Stopped on Pod db-\d.*', sometimes: true}
# A victim that starts again at once can look to Kueue as if its Pods had recovered.
- {scenario: seeded-.*, where: 'Workload \S+ status.conditions\[PodsReady\].reason', kueue: Recovered, here: Started, sometimes: true}
- {scenario: seeded-.*, where: 'metric kueue_\w*ready_wait_time_seconds_count .*', sometimes: true}
# Kueue may reserve quota before it has taken a removed check off the Workload.
- scenario: made-in-reverse
  step: admitted
  where: Event Admitted on .* reportingComponent|metric kueue_(local_queue_)?admission_checks_wait_time_seconds_count .*
  sometimes: true
- {scenario: deployment, where: 'Event FinishedWorkload on Pod .*', sometimes: true}
- {scenario: preempt-one-by-one|seeded-.*, where: Event PreemptedWorkload on .* message, same_start: Preempted workload, sometimes: true}
- {scenario: .*elastic, where: 'metric kueue_pod_scheduling_gate_removal_seconds_count .*', sometimes: true}

Messages:
- {where: .*message, kueue: ''}
- {where: .*message, same_start: "couldn't assign flavors to pod set \\S+ insufficient quota for \\S+ in flavor \\S+"}
# Kueue sorts the obstacles by their text, and we keep the order of the flavors.
- scenario: flavors|topology-.*|seeded-.*
  where: .*message
  same_start: "couldn't assign flavors to pod set \\S+"
- {where: .*message, same_start: "resources validation failed: |resources didn't satisfy LimitRange constraints: "}
- {where: .*message, same_start: 'invalid admission check PodSetUpdate: '}
- {where: 'AdmissionCheck \S+ status.conditions\[Active\].message', same_start: ProvisioningRequestConfig}
- {where: Event Preempted on .* message, same_start: 'Preempted to accommodate .*; preemptee path: [^;]+'}
- {where: Event PreemptedWorkload on .* message, same_start: 'Preempted workload \S+ \(UID: .*\) in ClusterQueue [\w-]+'}
- {where: Event QuotaReserved on .* message, same_start: 'Quota reserved in ClusterQueue \S+ wait time since queued was <seconds>'}
- {scenario: pod-group-evicted, where: 'Workload team status.conditions\[QuotaReserved\].message', kueue: Workload is pending evaluation .*}

Refusals:
- {where: reply to .* webhook, kueue: vjob.kb.io, here: mjob.kb.io}
- {where: reply to a (quota|request) that is no quantity .*}
- where: reply to (a bad topology level|slices .*|two topology requests) field
  kueue: spec.template.metadata.annotations.*
- {where: reply to .* field, same_start: 'spec\.(fairSharing|podSets)'}
- {where: reply to an elastic Job admitted in part field, same_start: metadata.annotations}

More events:
- where: Event (Pending|Inadmissible|AdmissionGated|UpdatedAdmissionCheck|FailedToStart) on (?!Workload)\S+ \S+
  kueue: absent
- {where: 'Event (Suspended|Misconfigured|PendingEvaluation) on Workload \S+', kueue: absent}
- {where: 'Event InUse on \S+ \S+', kueue: absent}
- {where: Event (UpdatedWorkload on Job elastic|DeletedWorkload on LeaderWorkerSet servers), kueue: absent}
- {scenario: workload-without-a-job, where: Event EvictedDueToDeactivated on Workload second, kueue: absent}
- {where: 'Event Stopped on Pod \S+', kueue: absent, sometimes: true}

Fewer events:
- {where: 'Event WaitingForPreemptedWorkloads on Workload \S+', here: absent}
- {where: Event WaitingForQuota on .* message, kueue: Workload no longer fits after processing another workload, sometimes: true}
- {scenario: elastic, where: 'Event ExceedsMaxQuota on Workload \S+', here: absent, sometimes: true}
- {scenario: 'provisioning-fails|check-answers', where: 'Event UpdatedAdmissionCheck on Job \S+( message)?', kueue: .*Reset to Pending.*}
- {scenario: pod-group.*, where: 'Event (CreatedWorkload|FinishedWorkload|ErrWorkloadCompose) on Pod \S+'}

Queue gauges:
- {where: metric .*, kueue: absent, here: '0'}
- {where: 'metric kueue_cohort_info .*', kueue: absent}
- {scenario: local-queue-stopped, where: 'metric kueue_(local_queue_)?unadmitted_workloads .*', kueue: absent}
- {scenario: made-in-reverse, where: 'metric kueue_local_queue_pending_workloads .*', kueue: absent}
- {scenario: requests, where: 'metric kueue_cluster_queue_resource_pending .*resource=memory\}', here: absent}
- {scenario: .*-fifo|seeded-.*|topology-missing, where: 'LocalQueue \S+ status.pendingWorkloads', sometimes: true}

Counters:
- {scenario: local-queue-stopped, where: 'metric kueue_local_queue_\w+_(total|count) .*'}
- {where: 'metric kueue_workload_eviction_latency_seconds_count .*reason=Deactivated.*', kueue: absent}
- {where: 'metric kueue_replaced_workload_slices_total .*', kueue: absent}

Edits of a queued job:
- {where: reply to unlabel a waiting Job .*}

A running job or StatefulSet that shrinks:
- {scenario: running-job-shrinks, step: made smaller, where: .*}
- {scenario: statefulset, where: reply to shrink it .*}

Edits of a queued job's child:
- {scenario: child-job, where: reply to enlarge the child .*}

Stopping a job or a Pod:
- {scenario: preempt-one-by-one, step: victims stopping|one has stopped, where: .*}
# The scenario makes no Pods for these kinds, and reports their stop a step later.
- scenario: kind-(?!job$).*
  step: stopping
  where: Workload \S+ status\..*|metric kueue_(local_queue_)?unadmitted_workloads .*

A prebuilt Workload:
- {scenario: prebuilt-workload, where: Workload made metadata.finalizers, kueue: absent}

Elastic jobs:
- {scenario: .*elastic, where: 'Workload \S+ status.accumulatedPastExecutionTimeSeconds', kueue: absent}
- scenario: elastic
  step: growth waits
  where: Workload \S+ status.resourceRequests.*|metric kueue_cluster_queue_resource_pending .*

Owner references to custom kinds:
- {where: '(Workload|ProvisioningRequest|PodTemplate) \S+ metadata.ownerReferences\S+.blockOwnerDeletion', kueue: 'true'}

Editing a queued Pod:
- {where: reply to unmanage a running Pod .*}

An evicted group that lacks Pods:
- scenario: pod-group-evicted
  step: reactivated
  where: .*(pendingWorkloads|(pending|unadmitted)_workloads .*|resource_pending .*)

A replaced node, or a slice that grows:
- {scenario: topology-elastic, step: grown, where: 'Workload \S+ status.admission\S+topologyAssignment\S+'}

Unknown `kueue.x-k8s.io/podset-*` annotations:
- {where: reply to a mistyped topology request .*}

A changed ProvisioningRequestConfig:
- scenario: provisioning-not-needed
  step: no configuration
  where: Workload \S+ status.admissionChecks.*

A ProvisioningRequest's PodTemplates:
- {where: 'PodTemplate \S+', here: absent}
