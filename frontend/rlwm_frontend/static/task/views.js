/**
 * A view is what the participant sees, as plain JSON. It never holds anything that they type.
 *
 * @typedef {number | "space"} Pressed An action from 1, or the go/no-go key.
 * @typedef {"keys" | "space"} Answers What a step's trials are answered with.
 * @typedef {"correct" | "wrong" | "miss"} Feedback
 * @typedef {{kind: "fixation" | "blank"}
 *   | {kind: "stimulus", picture: string}
 *   | {kind: "shape", shape: "go" | "no_go"}
 *   | {kind: "feedback", feedback: Feedback, points?: number}} TrialView
 *
 * @typedef {object} PreviewView
 * @property {"preview"} kind
 * @property {string[]} pictures
 * @property {number} block 0 for practice
 * @property {number} blocks
 * @property {[number, number] | null} [points] those of good and of bad feedback
 * @property {boolean} ready whether a key now starts the block
 *
 * @typedef {{text: string, values?: Record<string, string>}} Line A text's key, and its values.
 *
 * @typedef {object} PageDetails
 * @property {Line[]} [lines] a list below its text
 * @property {number[]} [quiz] the numbers of the quiz's questions
 * @property {string | null} [bonus] what has been earned
 * @property {number | null} [points] what it was earned for
 * @property {Record<string, string | number>} [values] for the placeholders of its texts
 * @property {string} [text] the key of a text in place of the page's own
 * @property {string} [note] the key of a further text
 * @property {string[]} [said] messages from staff that have not been shown yet
 * @property {number} [progress] from 0 to 1
 * @property {number} [checked] how many keys have passed the keyboard check
 * @property {Answers} [reminder] names what the next trials are answered with
 * @property {string} [label] a questionnaire's
 * @property {string} [step] the folder of the lab's own step whose page this is
 * @property {boolean} [isAsked] whether such a page waits for its button
 * @property {string | null} [code] the completion code
 * @property {string | null} [link] an outside task, or the way back to a recruiting platform
 *
 * @typedef {{kind: "page", page: string} & PageDetails} PageView
 * A page's texts are `<page>_title` and `<page>`.
 *
 * @typedef {object} Surroundings
 * @property {Pressed} [pressed]
 * @property {"touch"} [device] for the mirror, which then takes a tablet's wording
 * @property {Answers} [pad] a tablet's buttons
 * @property {Answers} [hint] names the keys below a trial, after another one was pressed
 *
 * @typedef {(TrialView | PreviewView | PageView) & Surroundings} View
 *
 * @typedef {object} Setup What it takes to draw one session's views.
 * @property {string} base
 * @property {string} language
 * @property {Record<string, string>} texts
 * @property {string[]} keys
 * @property {import("./types.js").Device} [device]
 * @property {import("./types.js").Question[]} questions
 * @property {import("./types.js").Step[]} [steps] at least those that hold their own texts
 */

/** @type {TrialView} */
export const FIXATION = { kind: "fixation" };
/** @type {TrialView} */
export const BLANK = { kind: "blank" };

/** @type {(page: string, details?: PageDetails) => PageView} */
export const pageView = (page, details = {}) => ({ kind: "page", page, ...details });
