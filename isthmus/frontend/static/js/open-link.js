// Posts the secret of a one-time link, and keeps it out of the address bar.
function open() {
  const form = document.getElementById("open-link");
  form.elements.secret.value = location.hash.slice(1);
  if (!form.elements.secret.value) return;
  history.replaceState(null, "", location.pathname);
  form.submit();
}

open();
addEventListener("hashchange", open);
