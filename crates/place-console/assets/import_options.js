// Keeps the import form's options (source, mapping and checkboxes) with the files that they were previewed with.

import { getRequiredElement } from "./page.js";

export class ImportOptions {
  #form;
  /** @type {Map<string, FormData>} The options last previewed, by the key of their file names. */
  #previewedOptions = new Map();
  /** @type {Set<EventTarget | null>} The controls edited since the last preview. */
  #editedControls = new Set();

  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.#form = form;
    form.addEventListener("input", (event) => this.#editedControls.add(event.target));
  }

  /**
   * Resets each control to its last value for `files`, or to empty. A control edited since the last preview is kept.
   * @param {File[]} files
   */
  selectFiles(files) {
    if (this.#previewedOptions.size === 0) return;
    const options = this.#previewedOptions.get(getFileKey(files));
    for (const control of this.#form.elements) {
      const isOption = (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) && control.name;
      if (!isOption || this.#editedControls.has(control)) continue;
      const value = String(options?.get(control.name) ?? "");
      if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = Boolean(value);
      else control.value = value;
    }
  }

  /**
   * Stores the current options as those of `files`, expands the ones in use, and returns them as a query string.
   * @param {File[]} files
   */
  bindToFiles(files) {
    const options = new FormData(this.#form);
    this.#previewedOptions.set(getFileKey(files), options);
    this.#editedControls.clear();
    if (options.get("source") || options.get("mapping")) getRequiredElement("details", HTMLDetailsElement, this.#form).open = true;
    return String(new URLSearchParams([...options].map(([name, value]) => [name, String(value)])));
  }
}

/** @param {File[]} files */
function getFileKey(files) {
  return JSON.stringify(files.map((file) => file.name).sort());
}
