// Offers only the recipes that fit the chosen data set, and only the starts that fit the recipe.
const form = document.getElementById("training");

// The options are taken out, since not every browser hides one.
function narrowing(select) {
  const all = [...select.options];
  return (fits) => {
    const chosen = select.selectedOptions[0];
    const fitting = all.filter(fits);
    select.replaceChildren(...fitting);
    select.selectedIndex = Math.max(fitting.indexOf(chosen), 0);
    select.closest(".field").hidden = !fitting.length;
  };
}

if (form) {
  const { dataset, recipe, start } = form.elements;
  const [narrowRecipes, narrowStarts] = [narrowing(recipe), narrowing(start)];
  const update = () => {
    narrowRecipes((option) => option.dataset.kind === dataset.selectedOptions[0].dataset.kind);
    narrowStarts((option) => option.dataset.recipe === recipe.value);
    document.getElementById("recipe-hint").textContent = recipe.selectedOptions[0].dataset.summary;
  };
  for (const select of [dataset, recipe]) select.addEventListener("change", update);
  update();
}
