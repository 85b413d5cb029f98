name: removing a flavor's taint admits what waited on it
flavors: {default: {nodeTaints: [{key: spot, value: "true", effect: NoSchedule}]}}
queues: {a: {quota: 4}}
steps:
  - {submit: plain, queue: a, cpu: 1, why: {plain: "untolerated taint spot=true:NoSchedule in flavor default"}}
  - {submit: tolerant, queue: a, cpu: 1, podSpec: {tolerations: [{key: spot, operator: Exists}]}, running: [tolerant]}
  - {flavors: {default: {}}, running: [tolerant, plain]}
---
name: a flavor may tolerate its own taint
flavors: {default: {nodeTaints: [{key: gpu, effect: NoSchedule}], tolerations: [{key: gpu, operator: Exists}]}}
queues: {a: {quota: 4}}
steps:
  - {submit: plain, queue: a, cpu: 1, running: [plain]}
---
name: a node selector rules out only the flavors that contradict it
flavors: {arm: {nodeLabels: {arch: arm}}, x86: {nodeLabels: {arch: x86}}}
queues: {a: {quota: {arm: 4, x86: 4}}}
steps:
  - {submit: w1, queue: a, cpu: 1, podSpec: {nodeSelector: {arch: x86}}, flavor: {w1: [x86]}}
  - {submit: w2, queue: a, cpu: 1, podSpec: {nodeSelector: {zone: b}}, flavor: {w2: [arm]}}
  - {submit: w3, queue: a, cpu: 1, podSpec: {nodeSelector: {arch: mips}}, why: {w3: flavor x86 doesn't match node affinity}}
---
name: earlier pod sets count against later ones, and a group stays together
queues: {a: {quota: {first: 3, second: 8}}, b: {quota: {first: 3, second: 8}}}
steps:
  - {submit: apart, queue: a, podSets: [{name: x, cpu: 2}, {name: y, cpu: 2}], flavor: {apart: [first, second]}}
  - submit: together
    queue: b
    podSets: [{name: x, cpu: 2, group: g}, {name: y, cpu: 2, group: g}]
    flavor: {together: [second, second]}
---
name: each resource group has a flavor of its own
queues: {a: {quota: [{default: 4}, {small: {gpu: 1}, large: {gpu: 8}}]}}
steps:
  - {submit: w, queue: a, requests: {cpu: 1, gpu: 2}, flavor: {w: [default, large]}}
---
name: borrowing in the first flavor wins, unless the queue says to look further
queues:
  lender: {cohortName: all, quota: {first: 8}}
  a: {cohortName: all, quota: {first: 0, second: 2}}
  b: {cohortName: all, quota: {first: 0, second: 2}, flavorFungibility: {whenCanBorrow: TryNextFlavor}}
steps:
  - {submit: a1, queue: a, cpu: 2, flavor: {a1: [first]}}
  - {submit: b1, queue: b, cpu: 2, flavor: {b1: [second]}}
---
name: a free flavor wins over preemption, unless the queue says to stop
queues:
  a: {quota: {first: 2, second: 2}, preemption: {withinClusterQueue: LowerPriority}}
  b: {quota: {first: 2, second: 2}, preemption: {withinClusterQueue: LowerPriority}, flavorFungibility: {whenCanPreempt: MayStopSearch}}
steps:
  - {submit: a1, queue: a, cpu: 2}
  - {submit: a2, queue: a, cpu: 2, priority: 5, flavor: {a1: [first], a2: [second]}}
  - {submit: b1, queue: b, cpu: 2}
  - {submit: b2, queue: b, cpu: 2, priority: 5, preempted: {b1: InClusterQueue}, flavor: {b1: [second], b2: [first]}}
---
name: without fungibility the first flavor that fits wins
options: {flavor_fungibility: false}
queues:
  b: {quota: {first: 2, second: 2}, preemption: {withinClusterQueue: LowerPriority}, flavorFungibility: {whenCanPreempt: MayStopSearch}}
steps:
  - {submit: b1, queue: b, cpu: 2}
  - {submit: b2, queue: b, cpu: 2, priority: 5, flavor: {b1: [first], b2: [second]}}
---
name: a queue may prefer preemption to borrowing
queues:
  lender: {cohortName: all, quota: {second: 2}}
  a:
    cohortName: all
    quota: {first: 2, second: 0}
    preemption: {withinClusterQueue: LowerPriority}
    flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: TryNextFlavor, preference: PreemptionOverBorrowing}
steps:
  - {submit: low, queue: a, cpu: 2}
  - {submit: high, queue: a, cpu: 2, priority: 5, preempted: {low: InClusterQueue}, flavor: {high: [first], low: [second]}}
---
name: a scan that skipped a flavor does not park a Workload for ever
queues:
  owner: {cohortName: all, quota: {first: 4}}
  guest: {cohortName: all, quota: {first: 0, second: 0}}
steps:
  - {submit: g1, queue: guest, cpu: 2}
  - {submit: g2, queue: guest, cpu: 2}
  - {submit: g3, queue: guest, cpu: 1}
  - {submit: o1, queue: owner, cpu: 4}
  # o1 keeps g3 from the first flavor for one cycle, and g3's next scan starts at the second.
  - {finish: g1, running: [g2]}
  - {wait: 121, running: [g2, g3]}
