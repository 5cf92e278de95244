// Fills the page.

showSummary();
showLegend();
showLifetimesHint();
showSlowest();
showFindings();
const flameRoot = buildFlame();
showFlame(flameRoot, flameRoot);
showHistogram(element("sizes"), summary.sizes, (bucket) => size(bucket.most_bytes));
showHistogram(element("ages"), summary.lifetimes, (bucket) => time(bucket.most_s * 1e9));

element("dropped-note").hidden = data.dropped.length === 0;
element("loop").hidden = groups.length === 0;
if (groups.length > 0) {
  showLatencyHint();
  charts.push(new Chart("latency", latencyContent));
}
charts.push(new Chart("levels", levelsContent), new Chart("lifetimes", lifetimesContent));
followInput();
select({});
