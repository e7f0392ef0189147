// Building the page. Strings only ever become text nodes, so names and notes cannot become markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// Replaces a list's items, keeping the keyboard's focus on the item of the same id.
export function refill(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement.id : "";
  parent.replaceChildren(...children);
  document.getElementById(focused)?.focus();
}

export function showMessage(text) {
  $("#message span").textContent = text;
  $("#message").hidden = !text;
}

export function showPane(id) {
  for (const pane of $$("main")) pane.hidden = pane.id !== id;
}

export function showWaiting(text, share) {
  showPane("waiting");
  $("#waiting-text").textContent = text;
  $("#discard").hidden = true;
  $("#progress").hidden = false;
  if (share) $("#progress").value = share;
  else $("#progress").removeAttribute("value");
}

// Resolves to whether the dialog was closed by its confirming button.
export function ask(dialog) {
  dialog.returnValue = "";
  for (const button of dialog.querySelectorAll("button")) button.onclick = () => dialog.close(button.value);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(!!dialog.returnValue), { once: true }));
}

export function confirmed(question, detail, action) {
  $("#question").textContent = question;
  $("#confirm p").textContent = detail;
  $("#confirm .primary").textContent = action;
  return ask($("#confirm"));
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const labelWords = (label) => ({ no_tumor: "no tumour found", tumor: "tumour" })[label] ?? label;
