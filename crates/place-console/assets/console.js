// Pages render without this script. It adds the form guards, the map, the review keys and the upload.

import { guardSubmissions, guardUnsavedEdit, ignoreRepeatedActivation } from "./forms.js";
import { startImport } from "./import.js";
import { showMap, startPinMoving } from "./map.js";
import { startReview } from "./review.js";

ignoreRepeatedActivation();
guardSubmissions();

for (const button of document.querySelectorAll("[data-back]")) {
  button.removeAttribute("hidden");
  button.addEventListener("click", () => history.back());
}

for (const selectAllInput of document.querySelectorAll("input")) {
  if (!("tickAll" in selectAllInput.dataset)) continue;
  selectAllInput.hidden = false;
  selectAllInput.addEventListener("change", () => {
    for (const checkbox of selectAllInput.form?.querySelectorAll("input") ?? []) checkbox.checked = selectAllInput.checked;
  });
}

if (document.getElementById("import")) startImport();
if (document.getElementById("edit")) {
  guardUnsavedEdit();
  startPinMoving();
}
if (document.getElementById("deck")) startReview();
else showMap(document.querySelector(".map"));
