// This module draws the first page: the cohort hierarchy, the budgets and the timeline.

import { h, legend, link, moment, number, sized, table, titled } from "./dom.js";
import { live } from "./live.js";
import { budgets, notes } from "./policies.js";

const PERIODS = { 900: "15 minutes", 3600: "hour", 21600: "6 hours", 86400: "day" };

export function overview(asked) {
  const seconds = Object.hasOwn(PERIODS, asked.get("seconds")) ? asked.get("seconds") : "3600";
  const recent = live("timeline", { seconds }, 10, (reply) => timeline(reply, seconds));
  return [live("overview", {}, 2, quota), live("budgets", {}, 10, budgets), recent];
}

function quota({ namespace, trees }) {
  const title = h("h2", namespace ? `Queues in ${namespace}` : "Cohorts and queues");
  const rows = trees.flatMap((tree) => treeRows(tree, 0));
  return h(
    "section.card",
    h("div.heading", title, legend({ own: "in use", borrowed: "borrowed", lent: "lent" })),
    table(["Name", "Usage of quota", "Running", "Waiting"], rows, "There are no queues."),
  );
}

function treeRows(node, depth) {
  const isCohort = node.kind === "Cohort";
  const name = h(
    "td.node",
    isCohort ? [node.name, h("span.badge", "cohort")] : link("queue", { name: node.name }, node.name),
    node.state !== "Active" && h("span.badge.bad", node.state),
  );
  const usage = h("td.usage", h("div.resources", node.resources.map(usageRow)), notes(node));
  const row = [sized(name, "--depth", depth), usage, number(node.admittedWorkloads), number(node.pendingWorkloads)];
  return [row, ...node.children.flatMap((child) => treeRows(child, depth + 1))];
}

function usageRow(usage) {
  const loans = ["borrowed", "lent"].filter((kind) => usage.bar[kind]).map((kind) => ` · ${usage[kind]} ${kind}`);
  return [
    h("span", usage.resource, h("span.soft", ` · ${usage.flavor}`)),
    h("div.bar", Object.entries(usage.bar).map(([kind, share]) => sized(h(`div.${kind}`), "--share", share))),
    h("span", usage.used, usage.quota && ` of ${usage.quota}`, h("span.soft", loans)),
  ];
}

function timeline({ since, until, series, events }, seconds) {
  const tallest = Math.max(...series.flatMap((each) => each.admitted.map((count, at) => count + each.evicted[at])));
  const periods = Object.entries(PERIODS).map(([each, label]) =>
    Object.assign(link("", { seconds: each }, `Last ${label}`), { ariaCurrent: each === seconds ? "true" : null }),
  );
  const axis = h("div.axis", [since, (since + until) / 2, until].map((at) => moment(at * 1000)));
  const chart = h(
    "section.card",
    h("div.heading", h("h2", "Timeline"), legend({ own: "admitted", evicted: "preempted or evicted" })),
    h("nav", periods),
    series.length ? h("div.series", series.map((each) => histogram(each, tallest)), axis) : h("p.soft", "Nothing happened."),
  );
  const list = table(["Time", "Event", "Job", "User", "ClusterQueue"], events.map(eventRow), "Nothing happened.");
  return h("div.columns", chart, h("section.card.events", h("h2", "Latest"), list));
}

function histogram({ name, admitted, evicted }, tallest) {
  const part = (kind, count) => count > 0 && sized(h(`div.${kind}`), "--share", Math.max(count / tallest, 0.04));
  const bars = admitted.map((count, at) =>
    titled(h("div", part("own", count), part("evicted", evicted[at])), `${count} admitted, ${evicted[at]} evicted`),
  );
  return [h("span", name), h("div.histogram", bars)];
}

function eventRow(event) {
  return [
    moment(event.at * 1000),
    h(event.what === "Admitted" ? "span.badge.good" : "span.badge.bad", event.what),
    link("job", { name: `${event.namespace}/${event.workload}` }, event.job || event.workload),
    event.user,
    event.clusterQueue,
  ];
}
