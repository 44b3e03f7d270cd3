// The files of a drop, with those inside dropped folders.
const promised = (start) => new Promise(start);

async function filesOf(entry) {
  if (entry.isFile) return [await promised((done, failed) => entry.file(done, failed))];
  const reader = entry.createReader();
  const files = [];
  // A folder is handed over in batches, and an empty one ends it.
  for (let batch; (batch = await promised((done, failed) => reader.readEntries(done, failed))).length; ) {
    for (const child of batch) if (!child.name.startsWith(".")) files.push(...(await filesOf(child)));
  }
  return files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
}

export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesOf(entry) : [item.getAsFile()];
  });
  return (await Promise.all(found)).flat();
}
