/** The rising tone for good feedback, and the falling one for any other. */

const LOW_HZ = 440;
const HIGH_HZ = 880;
const SECONDS = 0.2;
const VOLUME = 0.15;

/** @type {AudioContext | undefined} */
let audio;

/** Browsers allow sound only after a press, so call this after one. */
export function allowSound() {
  audio ??= new AudioContext({ latencyHint: "interactive" });
  audio.resume().catch(() => {});
}

/** @param {boolean} rising */
export function playTone(rising) {
  if (!audio) return;
  const start = audio.currentTime;
  const tone = new OscillatorNode(audio);
  tone.frequency
    .setValueAtTime(rising ? LOW_HZ : HIGH_HZ, start)
    .exponentialRampToValueAtTime(rising ? HIGH_HZ : LOW_HZ, start + SECONDS);
  const envelope = new GainNode(audio);
  envelope.gain.setValueCurveAtTime([0, ...Array(9).fill(VOLUME), 0], start, SECONDS);
  tone.connect(envelope).connect(audio.destination);
  tone.start(start);
  tone.stop(start + SECONDS);
}
