// <script src="https://SERVICE/page/embed.js" defer></script> puts the assistant on a shop's site.
(() => {
  const script = document.currentScript;
  import(new URL("launcher.js", script.src)).then(
    ({ mount }) => mount(script.dataset.title),
    () => console.error(`Shoptalk did not load. Was it started with --allow-origin ${location.origin}?`),
  );
})();
