// Requests to the desk, with the user's token.

// Load the page anew, so that nothing of this user is left for the next one.
export function signOut(notice = "") {
  sessionStorage.clear();
  sessionStorage.notice = notice;
  for (const form of document.forms) form.reset();
  location.reload();
  return new Promise(() => {}); // the caller must not go on
}

export async function api(method, path, body) {
  const response = await fetch(`api/conversations${path}`, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response;
  if (response.status === 401) return signOut("This token is not valid, or has expired.");
  if (response.status === 413) throw new Error("This is too long.");
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The desk answered HTTP ${response.status}.`);
}

// Server-sent events. EventSource cannot send a body or a token, so this reads them from fetch.
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const blocks = (rest + part.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      if (block.startsWith("data: ")) yield JSON.parse(block.slice("data: ".length));
    }
  }
}
