name: a queue takes back its own quota, and spares whom it can
queues:
  x: {cohortName: all, quota: 6, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  y: {cohortName: all, quota: 6}
steps:
  - {submit: a, queue: x, cpu: 2}
  - {submit: b, queue: y, cpu: 1}
  - {submit: c, queue: y, cpu: 4, priority: 1}
  - {submit: d, queue: y, cpu: 5, priority: 2}
  - {submit: new, queue: x, cpu: 4, priority: 5, preempted: {c: InCohortReclamation}, running: [a, b, d, new]}
---
name: to reclaim, a queue must get within its quota, if need be by preempting its own
queues:
  x: {cohortName: all, quota: 6, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  y: {cohortName: all, quota: 6}
steps:
  - {submit: a, queue: x, cpu: 2}
  - {submit: b, queue: y, cpu: 1}
  - {submit: c, queue: y, cpu: 4, priority: 1}
  - {submit: d, queue: y, cpu: 5, priority: 2}
  - {submit: new, queue: x, cpu: 5, priority: 5, preempted: {c: InCohortReclamation, a: InClusterQueue}}
---
name: with borrowWithinCohort it need not
queues:
  x:
    cohortName: all
    quota: 6
    preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}
  y: {cohortName: all, quota: 6}
steps:
  - {submit: a, queue: x, cpu: 2}
  - {submit: b, queue: y, cpu: 1}
  - {submit: c, queue: y, cpu: 4, priority: 1}
  - {submit: d, queue: y, cpu: 5, priority: 2}
  - submit: new
    queue: x
    cpu: 5
    priority: 5
    preempted: {b: InCohortReclaimWhileBorrowing, c: InCohortReclaimWhileBorrowing}
---
name: an older Workload may preempt a newer one of equal priority, and not the reverse
queues: {a: {quota: 3, preemption: {withinClusterQueue: LowerOrNewerEqualPriority}}}
steps:
  - {submit: first, queue: a, cpu: 2}
  - {submit: big, queue: a, cpu: 3}
  - {submit: small, queue: a, cpu: 1, running: [first, small]}
  - {finish: first, preempted: {small: InClusterQueue}, running: [big]}
---
name: preempting for the full size beats shrinking
queues: {a: {quota: 4, preemption: {withinClusterQueue: LowerPriority}}}
steps:
  - {submit: low, queue: a, cpu: 2}
  - {submit: high, queue: a, cpu: 1, count: 4, minCount: 1, priority: 5, preempted: {low: InClusterQueue}, pods: {high: [4]}}
---
name: freed quota is held until the preemptor's last victim stops
slowVictims: true
queues:
  a: {cohortName: all, quota: 2, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}}
  b: {cohortName: all, quota: 1}
  c: {cohortName: all, quota: 1}
steps:
  - {submit: a1, queue: a, cpu: 1, priority: 5}
  - {submit: b3, queue: b, cpu: 3, priority: 5}
  - {submit: c1, queue: c, cpu: 1, priority: 5}
  - submit: a4
    queue: a
    cpu: 4
    priority: 9
    preempted: {a1: InClusterQueue, b3: InCohortReclaimWhileBorrowing}
    why: {a4: Pending the preemption of 2 workload(s)}
  - {release: b3, running: [a1]}
  - {wait: 5, running: [a1], why: {c1: held for Workload ns/a4}}
  - {restart: true, running: [a1], why: {c1: held for Workload ns/a4}}
  - {release: a1, running: [a4]}
---
name: a hold ends when a victim takes too long
slowVictims: true
options: {hold_timeout: 60}
queues:
  a: {cohortName: all, quota: 2, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}}
  b: {cohortName: all, quota: 1}
  c: {cohortName: all, quota: 1}
steps:
  - {submit: a1, queue: a, cpu: 1}
  - {submit: b3, queue: b, cpu: 3}
  - {submit: a4, queue: a, cpu: 4, priority: 9, preempted: {a1: InClusterQueue, b3: InCohortReclaimWhileBorrowing}}
  - {finish: b3}
  - {submit: c1, queue: c, cpu: 1, priority: 20, running: [a1]}
  - {wait: 59, running: [a1]}
  - {wait: 2, running: [a1, c1]}
---
name: a hold does not bind work that could preempt the holder
slowVictims: true
queues:
  a: {cohortName: all, quota: 2, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}}
  b: {cohortName: all, quota: 1}
  c: {cohortName: all, quota: 1, preemption: {reclaimWithinCohort: LowerPriority}}
steps:
  - {submit: a1, queue: a, cpu: 1}
  - {submit: b3, queue: b, cpu: 3}
  - {submit: a4, queue: a, cpu: 4, priority: 9, preempted: {a1: InClusterQueue, b3: InCohortReclaimWhileBorrowing}}
  - {finish: b3}
  - {submit: b1, queue: b, cpu: 1, running: [a1]}
  - {submit: c1, queue: c, cpu: 1, priority: 20, running: [a1, c1, b1]}
---
name: a hold does not bind even a victim, if that could preempt the holder
fairSharing: true
slowVictims: true
cohorts: {all: {quota: {default: {cpu: 2, gpu: 1}}}}
queues:
  a: {cohortName: all, quota: 0, preemption: {reclaimWithinCohort: Any}}
  b: {cohortName: all, quota: {default: {cpu: 0, gpu: 0}}, preemption: {reclaimWithinCohort: Any}}
steps:
  - {submit: gpu, queue: b, requests: {gpu: 1}}
  - {submit: b1, queue: b, cpu: 1, priority: 9}
  - {submit: b2, queue: b, cpu: 1, priority: 9}
  - {submit: a2, queue: a, cpu: 2, preempted: {b1: InCohortFairSharing, b2: InCohortFairSharing}}
  - {finish: gpu}
  - {release: b1, running: [b1, b2]}
