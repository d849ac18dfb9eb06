// Uploads the selected files, first for a preview and then for the load, and shows the server's progress.

import { ImportOptions } from "./import_options.js";
import { parseHtml, getRequiredElement } from "./page.js";
import { RequestError, fetchFormToken, hideFailure, sendRequest, showFailure } from "./requests.js";

export function startImport() {
  const form = getRequiredElement("#import", HTMLFormElement);
  const fileInput = getRequiredElement("[type=file]", HTMLInputElement, form);
  const progress = getRequiredElement("#progress", HTMLElement);
  const result = getRequiredElement("#result", HTMLElement);
  const ignoredDropNotice = getRequiredElement("#ignored-drop", HTMLElement);
  const options = new ImportOptions(form);
  /** @type {File[]} */
  let selectedFiles = [];
  /** True while leaving the page would abort a confirmed load. */
  let isUploadingLoad = false;

  /** @param {{ stage?: string, done?: number, total?: number, html?: string }} update */
  function renderProgress({ stage, done, total, html }) {
    const bar = getRequiredElement("progress", HTMLProgressElement, progress);
    getRequiredElement("span", HTMLElement, progress).textContent = stage ?? "";
    if (total) bar.value = (done ?? 0) / total;
    else bar.removeAttribute("value");
    if (html) result.replaceChildren(...parseHtml(html).body.children);
  }

  /** @param {ReadableStream<Uint8Array<ArrayBuffer>>} body */
  async function readProgressStream(body) {
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let partialLine = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (partialLine + chunk.value).split("\n");
      partialLine = lines.pop() ?? "";
      for (const line of lines) renderProgress(JSON.parse(line));
    }
  }

  /**
   * Returns the request body: a JSON line with each file's name and size, then the files' bytes in that order.
   * @param {File[]} files
   */
  async function createBody(files) {
    for (const file of files) {
      // Reading fails for a directory, and for a file that was modified after it was chosen.
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new RequestError(`${file.name}: ${form.dataset.unreadable}`);
      });
    }
    return new Blob([JSON.stringify(files.map(({ name, size }) => ({ name, size }))), "\n", ...files]);
  }

  /**
   * @param {File[]} files
   * @param {string} query
   * @param {boolean} isConfirmed
   */
  async function uploadFiles(files, query, isConfirmed) {
    form.inert = true;
    progress.hidden = false;
    isUploadingLoad = isConfirmed;
    hideFailure();
    result.replaceChildren();
    renderProgress({ stage: form.dataset.sending });
    try {
      const body = await createBody(files);
      const headers = { "x-form-token": await fetchFormToken() };
      const url = `/console/import?${query}${isConfirmed ? "&confirmed=on" : ""}`;
      const response = await sendRequest(url, { method: "POST", body, headers, signal: null });
      isUploadingLoad = false;
      if (response.body) await readProgressStream(response.body);
      if (!result.firstChild) throw new Error("the response ended without a result");
    } catch (error) {
      const detail = isConfirmed && !(error instanceof RequestError) ? form.dataset.offline : "";
      showFailure(error, { detail, retry: () => uploadFiles(files, query, isConfirmed) });
    }
    isUploadingLoad = false;
    form.inert = false;
    progress.hidden = true;
    result.querySelector("[data-confirm]")?.addEventListener("click", () => uploadFiles(files, query, true));
    result.querySelector("section")?.focus();
  }

  function previewFiles() {
    if (selectedFiles.length === 0) fileInput.click();
    else void uploadFiles(selectedFiles, options.bindToFiles(selectedFiles), false);
  }

  /** @param {FileList | null} files */
  function selectFiles(files) {
    if (!files?.length) return;
    selectedFiles = [...files];
    // The browser fires no change event for a file that the input already holds, even if it was modified.
    fileInput.value = "";
    getRequiredElement("output", HTMLOutputElement, form).value = selectedFiles.map((file) => file.name).join(", ");
    ignoredDropNotice.hidden = true;
    options.selectFiles(selectedFiles);
    previewFiles();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    previewFiles();
  });
  // Clears the preview, so that a confirmation or retry cannot use options that differ from the form's.
  form.addEventListener("input", () => {
    result.replaceChildren();
    hideFailure();
  });
  fileInput.addEventListener("change", () => selectFiles(fileInput.files));
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    if (form.inert) ignoredDropNotice.hidden = false;
    else selectFiles(event.dataTransfer.files);
  });
  window.addEventListener("beforeunload", (event) => isUploadingLoad && event.preventDefault());
  // Files can be chosen before this script has loaded.
  selectFiles(fileInput.files);
}
