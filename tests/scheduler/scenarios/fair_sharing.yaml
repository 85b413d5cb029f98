name: preemption stops when the shares are even
fairSharing: true
queues:
  x: {cohortName: all, quota: 3, preemption: {reclaimWithinCohort: Any}}
  y: {cohortName: all, quota: 3}
  z: {cohortName: all, quota: 3}
steps:
  - {submit: x3, queue: x, cpu: 3}
  - {submit: y3, queue: y, cpu: 3, priority: 1}
  - {submit: ya, queue: y, cpu: 1}
  - {submit: yb, queue: y, cpu: 1}
  - {submit: yc, queue: y, cpu: 1}
  - {submit: xa, queue: x, cpu: 1, preempted: {yc: InCohortFairSharing}}
  - {submit: xb, queue: x, cpu: 1, running: [x3, xa, y3, ya, yb]}
---
name: the second strategy takes a victim that is too large for the first
fairSharing: true
queues:
  x: {cohortName: all, quota: 3, preemption: {reclaimWithinCohort: Any}}
  y: {cohortName: all, quota: 3}
  z: {cohortName: all, quota: 3}
steps:
  - {submit: x3, queue: x, cpu: 3}
  - {submit: ya, queue: y, cpu: 3}
  - {submit: yb, queue: y, cpu: 3}
  - {submit: xa, queue: x, cpu: 1, preempted: {yb: InCohortFairSharing}}
---
name: a borrower of weight 0 yields to everyone
fairSharing: true
cohorts: {all: {quota: 4}}
queues:
  idle-time: {cohortName: all, quota: 0, fairSharing: {weight: 0}}
  team: {cohortName: all, quota: 0, preemption: {reclaimWithinCohort: Any}}
steps:
  - {submit: filler, queue: idle-time, cpu: 1, priority: 100}
  - {submit: job, queue: team, cpu: 4, preempted: {filler: InCohortFairSharing}, running: [job]}
---
name: a preemptor keeps its place ahead of a higher priority that cannot start
fairSharing: true
slowVictims: true
cohorts: {all: {quota: 9}}
queues:
  a: {cohortName: all, quota: 0, preemption: {reclaimWithinCohort: Any}}
  b: {cohortName: all, quota: 0, preemption: {reclaimWithinCohort: Any}}
steps:
  - {submit: a1, queue: a, cpu: 2}
  - {submit: a2, queue: a, cpu: 2}
  - {submit: a3, queue: a, cpu: 2}
  - {submit: a4, queue: a, cpu: 2}
  - {submit: six, queue: b, cpu: 6, priority: 999}
  - {submit: five, queue: b, cpu: 5, preempted: {a3: InCohortFairSharing, a4: InCohortFairSharing}}
  - {release: a4}
  - {wait: 5, running: [a1, a2, a3]}
  - {release: a3, running: [a1, a2, five]}
---
name: nobody is evicted by a plan that leaves the preemptor with more than the victim had
fairSharing: true
cohorts: {all: {quota: 10}}
queues:
  p: {cohortName: all, quota: 0, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  t: {cohortName: all, quota: 0, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
steps:
  - {submit: t6, queue: t, cpu: 6}
  - {submit: p2, queue: p, cpu: 2}
  - {submit: p5, queue: p, cpu: 5, priority: 10, running: [t6, p2]}
---
name: priority does not let the highest share preempt a lower one
fairSharing: true
queues:
  a: {cohortName: all, quota: 150m, preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}}
  b: {cohortName: all, quota: 150m}
  e: {cohortName: all, quota: 0}
steps:
  - {submit: a250, queue: a, cpu: 250m}
  - {submit: e50, queue: e, cpu: 50m}
  - {submit: a50, queue: a, cpu: 50m, priority: 1000, running: [a250, e50]}
---
name: freed quota goes to the lowest share, whatever the priorities
fairSharing: true
cohorts: {all: {quota: 3}}
queues: {a: {cohortName: all, quota: 0}, b: {cohortName: all, quota: 0}}
steps:
  - {submit: a1, queue: a, cpu: 2}
  - {submit: a2, queue: a, cpu: 1}
  - {submit: a3, queue: a, cpu: 1, priority: 9}
  - {submit: b1, queue: b, cpu: 1}
  - {finish: a2, running: [a1, b1]}
---
name: a queue within its quota reclaims it, whatever its cohort's share
fairSharing: true
cohorts: {left: {parentName: all, fairSharing: {weight: 1m}}, all: {quota: 1}}
queues:
  owner: {cohortName: left, quota: 2, preemption: {reclaimWithinCohort: Any}}
  neighbour: {cohortName: left, quota: 0}
  guest: {cohortName: all, quota: 0}
steps:
  - {submit: n1, queue: neighbour, cpu: 1, priority: 9}
  - {submit: g2, queue: guest, cpu: 2}
  - {submit: o2, queue: owner, cpu: 2, preempted: {g2: InCohortReclamation}}
---
name: without that gate it must pass the share test
fairSharing: true
options: {preempt_within_nominal: false}
cohorts: {left: {parentName: all, fairSharing: {weight: 1m}}, all: {quota: 1}}
queues:
  owner: {cohortName: left, quota: 2, preemption: {reclaimWithinCohort: Any}}
  neighbour: {cohortName: left, quota: 0}
  guest: {cohortName: all, quota: 0}
steps:
  - {submit: n1, queue: neighbour, cpu: 1, priority: 9}
  - {submit: g2, queue: guest, cpu: 2}
  - {submit: o2, queue: owner, cpu: 2, running: [n1, g2]}
---
name: a head that would not borrow goes first, even from the higher share
fairSharing: true
cohorts: {all: {quota: {default: {gpu: 4}}}}
queues:
  a: {cohortName: all, quota: {default: {cpu: 2, gpu: 0}}}
  b: {cohortName: all, quota: 0, fairSharing: {weight: 10}}
steps:
  - {submit: gpus, queue: a, requests: {gpu: 4}}
  - {submit: first, queue: b, cpu: 2}
  - {submit: b2, queue: b, cpu: 2}
  - {submit: a2, queue: a, cpu: 2}
  - {finish: first, running: [gpus, a2]}
---
name: without that gate the lower share does
fairSharing: true
options: {prioritize_non_borrowing: false}
cohorts: {all: {quota: {default: {gpu: 4}}}}
queues:
  a: {cohortName: all, quota: {default: {cpu: 2, gpu: 0}}}
  b: {cohortName: all, quota: 0, fairSharing: {weight: 10}}
steps:
  - {submit: gpus, queue: a, requests: {gpu: 4}}
  - {submit: first, queue: b, cpu: 2}
  - {submit: b2, queue: b, cpu: 2}
  - {submit: a2, queue: a, cpu: 2}
  - {finish: first, running: [gpus, b2]}
