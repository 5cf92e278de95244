// The parts of the page that do not change with the view: figures, findings, the flame graph and
// the histograms.

function loopText() {
  if (data.iterations) return `${count(data.iterations.count)} x ${time(data.iterations.period)}`;
  const steady = summary.phases?.steady;
  return steady ? `${count(steady.iterations)} x ${time(steady.period_s * 1e9)}` : "none found";
}

function showSummary() {
  element("command").textContent = summary.command || "program";
  const figures = [
    [`peak total, ${summary.peak_total_basis ?? "not measured"}`,
      summary.peak_total_bytes === null ? "unknown" : size(summary.peak_total_bytes)],
    ["peak requested", size(summary.peak_requested_bytes)],
    ["peak real", summary.peak_real_bytes === null ? "unknown" : size(summary.peak_real_bytes)],
    ["leaked", size(summary.leaked_bytes)],
    ["allocations", count(summary.allocations)],
    ["commands", count(summary.commands)],
    ["steady loop", loopText()],
  ];
  if (deadline !== null) {
    const bound = isLate(data.iterations.longest_dropped) ? "at least " : "";
    figures.push([`over the deadline of ${time(deadline)}`, `${bound}${count(missCount)}`]);
  }
  for (const [label, value] of figures) {
    const box = append(element("figures"), "div");
    append(box, "b", value);
    append(box, "span", label);
  }
  for (const note of summary.notes) append(element("notes"), "p", note);
  element("whole").hidden = data.part_rows.length === 0;
  for (const cells of data.part_rows) {
    const row = append(element("parts"), "tr");
    for (const cell of cells) append(row, "td", cell);
  }
}

function showFindings() {
  const total = data.finding_count;
  const shown = data.findings.length;
  const which = total > shown ? `The first ${shown} of ${count(total)}, the` : "The";
  element("findings-hint").textContent =
    total === 0 ? "None." : `${which} largest gain first. Click one to pick out its buffers.`;
  for (const finding of data.findings) {
    const row = appendChoice(element("findings"), finding.kind, () => selectFinding(finding));
    finding.row = row;
    const colour = finding.site === null ? "transparent" : siteColour(finding.site);
    row.firstChild.style.borderLeftColor = colour;
    append(row, "td", finding.at_stake);
    append(row, "td", `${finding.frames.join("\nfrom ")}\n${finding.users}`).className = "code";
    append(row, "td", `${finding.problem}\nFix: ${finding.suggestion}`);
  }
}

function buildFlame() {
  const node = (name) => ({ name, bytes: 0, children: new Map() });
  const root = node("all");
  for (const [bytes, ...frames] of data.flame.stacks) {
    let current = root;
    root.bytes += bytes;
    for (const frame of frames) {
      if (!current.children.has(frame)) current.children.set(frame, node(data.flame.names[frame]));
      current = current.children.get(frame);
      current.bytes += bytes;
    }
  }
  return root;
}

function showFlame(root, focus) {
  const rowHeight = 20;
  const narrowest = 0.002;
  const flame = element("flame");
  let rows = 0;
  flame.replaceChildren();
  const place = (node, left, depth) => {
    const share = node.bytes / focus.bytes;
    if (!(share >= narrowest)) return;
    const box = appendButton(flame, `${node.name} (${size(node.bytes)})`, () => {
      showFlame(root, node === focus ? root : node);
      flame.firstChild.focus();
    });
    box.title = box.textContent;
    box.style.cssText = `left: ${left * 100}%; width: ${share * 100}%;` +
      `top: ${depth * rowHeight}px;` +
      `background: hsl(${20 + ((node.name.length * 7 + depth * 5) % 30)} 85% 70%)`;
    rows = Math.max(rows, depth + 1);
    for (const child of node.children.values()) {
      place(child, left, depth + 1);
      left += child.bytes / focus.bytes;
    }
  };
  place(focus, 0, 0);
  flame.style.height = `${rows * rowHeight}px`;
}

function showHistogram(table, buckets, label) {
  const most = Math.max(...buckets.map((bucket) => bucket.allocations));
  for (const bucket of buckets) {
    const row = append(table, "tr");
    append(row, "td", `to ${label(bucket)}`);
    append(row, "td", count(bucket.allocations));
    append(append(row, "td"), "div").style.width = `${(bucket.allocations / most) * 100}%`;
  }
}
