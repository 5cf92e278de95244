// The buffers that the page holds, which may be only some of the trace's.

function readBuffer(columns, place) {
  const start = columns.start[place];
  const at = (age) => (age === null ? null : start + age);
  const bytes = columns.bytes[place];
  return {
    process: columns.process[place],
    id: columns.id[place],
    parent: columns.parent[place],
    kind: columns.kinds[columns.kind[place]],
    bytes,
    ownBytes: columns.is_part[place] ? 0 : bytes,
    start,
    end: at(columns.life[place]),
    isReleased: columns.is_released[place] === 1,
    firstUse: at(columns.first_use[place]),
    lastUse: at(columns.last_use[place]),
    site: columns.site[place],
    siteName: columns.names[columns.site_name[place]] ?? "a call site that the page leaves out",
    stack: columns.stack[place],
    users: columns.users[place],
    /** Where it lies in the chart of lifetimes, in bytes. */
    low: -1,
  };
}

/** In the order by which findings name them. */
const buffers =
  Array.from({ length: data.buffers.count }, (_, place) => readBuffer(data.buffers, place));
const buffersByStart = [...buffers].sort((one, other) => one.start - other.start);
const holdsAllBuffers = buffers.length === summary.allocations;

const keyOf = (process, id) => `${process} ${id}`;
const buffersByKey = new Map(buffers.map((buffer) => [keyOf(buffer.process, buffer.id), buffer]));
const parentOf = (buffer) => buffersByKey.get(keyOf(buffer.process, buffer.parent));

function bufferName(buffer) {
  const hasSeveral = summary.processes.length > 1;
  return `#${buffer.id}${hasSeveral ? ` of process ${summary.processes[buffer.process].id}` : ""}`;
}

const isAliveAt = (buffer, when) => buffer.start <= when && when < buffer.end;

/** The largest first. */
function buffersAliveAt(when) {
  const alive = buffersByStart.filter((buffer) => isAliveAt(buffer, when));
  return alive.sort((one, other) => other.ownBytes - one.ownBytes);
}

const buffersOf = (finding) => finding.buffers.map((place) => buffers[place]);

/** These two are null where the page leaves them out. */
function usersOf(buffer) {
  const { names, user_lists: lists } = data.buffers;
  return buffer.users === null ? null : lists[buffer.users].map((name) => names[name]);
}

/** Innermost first. */
function stackOf(buffer) {
  if (buffer.stack === null) return null;
  const { names, frames } = data.buffers;
  const stack = [];
  for (let place = buffer.stack; place >= 0; place = frames[place][0]) {
    stack.push({ text: names[frames[place][1]], file: names[frames[place][2]] });
  }
  return stack;
}

