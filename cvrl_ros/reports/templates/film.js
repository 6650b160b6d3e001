for (const film of document.querySelectorAll('.film')) {
  const part = (selector) => film.querySelector(selector);
  const frames = JSON.parse(part('script').textContent);
  const [button, slider, base] = ['button', 'input', '.base'].map(part);
  const last = frames.length - 1;
  let request = null;

  const show = (index) => {
    const [time, ...pixels] = frames[index];
    film.querySelectorAll('.link').forEach((link, number) => {
      const [x0, y0, x1, y1] = pixels.slice(4 * number);
      link.setAttribute('d', `M${x0} ${y0}L${x1} ${y1}`);
      link.nextElementSibling.setAttribute('transform', `translate(${x1} ${y1})`);
    });
    base.setAttribute('d', `M${pixels[0]} ${pixels[1]}${base.dataset.shape}`);
    const tips = frames.slice(Math.max(0, index - 30), index + 1).map((frame) => frame.slice(-2));
    part('.trail').setAttribute('points', tips.join(' '));
    part('output').value = `${time.toFixed(1)} s`;
    slider.value = index;
  };
  const pause = () => {
    cancelAnimationFrame(request);
    [request, button.textContent] = [null, 'Play'];
  };
  const play = () => {
    let index = slider.valueAsNumber % last || 0;
    const offset = frames[index][0] - performance.now() / 1000;
    const advance = () => {
      while (index < last && frames[index + 1][0] <= offset + performance.now() / 1000) index++;
      show(index);
      if (index < last) request = requestAnimationFrame(advance);
      else pause();
    };
    button.textContent = 'Pause';
    advance();
  };

  button.onclick = () => (request === null ? play() : pause());
  slider.oninput = () => {
    pause();
    show(slider.valueAsNumber);
  };
  show(last);
}
