// This module draws the page of one Workload: what it is, why it is not running, and its runs.

import { amounts, h, link, moment, table } from "./dom.js";
import { live } from "./live.js";

export function job(asked) {
  const workload = asked.get("name") ?? "";
  const title = h("h1", workload);
  let known = {};

  function drawDetails(reply) {
    known = reply;
    const badge = h(reply.state === "admitted" ? "span.badge.good" : "span.badge", reply.state);
    title.replaceChildren(reply.job || workload, " ", badge);
    return reply.state === "deleted" ? h("p.soft", "There is no such Workload now.") : detailList(reply, workload);
  }

  const askedWhy = () => known.localQueue && { workload };
  const askedStart = () => known.localQueue && { queues: known.localQueue, workloads: workload };
  const drawStart = (reply) => known.state === "pending" && h("p.start", reply[workload].long);
  const why = [live("explanation", askedWhy, 5, explanation), live("starts", askedStart, 5, drawStart)];
  return [
    title,
    h("div.columns", card("Status", why), card("Details", live("workload", { workload }, 2, drawDetails))),
    card("Runs", live("runs", { workload }, 15, runs)),
    card("Conditions", live("workload", { workload }, 5, conditions)),
  ];
}

const card = (title, content) => h("section.card", h("h2", title), content);

function detailList(reply, workload) {
  const rows = {
    Workload: workload,
    "Submitted by": reply.user,
    Created: moment(reply.created),
    LocalQueue: link("queue", { name: reply.localQueue }, reply.localQueue),
    ClusterQueue: reply.clusterQueue,
    Priority: `${reply.priority}`,
    "Asks for": amounts(reply.requests),
    Flavors: reply.flavors.join(", "),
  };
  return h("dl", Object.entries(rows).map(([name, value]) => !!value && [h("dt", name), h("dd", value)]));
}

function explanation({ summary, details, change }) {
  return [h("p.lead", summary), h("ul", details.map((each) => h("li", each))), change && h("p", change.summary)];
}

function runs({ items }) {
  const held = (each) => `${each.amount} ${each.resource} of ${each.flavor}${each.borrowed === "0" ? "" : ` (${each.borrowed} borrowed)`}`;
  const rows = items.map((run) => [
    moment(run.start),
    run.cause === "Running" ? "" : moment(run.end),
    h(run.evicted ? "span.badge.bad" : "span.badge", run.cause),
    run.clusterQueue,
    run.resources.map(held).join(", "),
  ]);
  return table(["Start", "End", "Outcome", "ClusterQueue", "Held"], rows, "It has held no quota.");
}

function conditions(reply) {
  const row = (each) => [moment(each.lastTransitionTime), each.type, each.status, each.reason, each.message];
  return table(["Since", "Type", "Status", "Reason", "Message"], (reply.conditions ?? []).map(row), "It has none.");
}
