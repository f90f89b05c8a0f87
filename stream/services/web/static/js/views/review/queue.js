// The posts that wait for review, and those that this visit has labelled or skipped.

import { words } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useLabelWriter } from "../../hooks/labelling.js";
import { useLatest, useOnChange } from "../../hooks/lifecycle.js";
import { usePolling } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { useVisitState } from "../../hooks/visit.js";
import { useState } from "../../preact.js";

/** @import { Answers } from "../../answers.js" */
/** @import { ReviewPost } from "../../types/labels.js" */
/** @typedef {ReturnType<typeof useReviewQueue>} ReviewQueue */

/** @type {ReviewPost[]} */
const NONE_LABELLED = [];
/** @type {string[]} */
const NONE_SKIPPED = [];

/** @param {(name: string) => void} onPeriod */
export function useReviewQueue(onPeriod) {
  const { brand, period } = useAddress().address;
  const writer = useLabelWriter();
  const toast = useToast();
  const [labelled, setLabelled] = useVisitState(NONE_LABELLED);
  const [skipped, setSkipped] = useVisitState(NONE_SKIPPED);
  const [waiting, setWaiting] = useState(/** @type {ReviewPost[]} */ ([]));
  const latest = useLatest(waiting);

  /** @param {Answers["review"]} answer */
  function onAnswer(answer) {
    onPeriod(answer.period.name);
    const fresh = answer.posts.filter((post) => !skipped.includes(post.id));
    // An undo may have put a post back meanwhile, and that one must stay in front.
    setWaiting((now) => (now.length ? now : fresh));
  }
  const paused = () => waiting.length > 0;
  const request = usePolling("review", { brand, period }, { poll: "beat", paused, onAnswer });
  useOnChange(JSON.stringify([brand, period]), () => setWaiting([]));

  function advance() {
    const rest = latest.current.slice(1);
    setWaiting(rest);
    if (!rest.length) request.reload();
  }

  /** @type {(post: ReviewPost, label: string) => void} */
  function finish(post, label) {
    // It was skipped while its label was being saved.
    if (latest.current[0] !== post) return;
    setLabelled((now) => [...now, post]);
    toast(`Saved as ${words(label).toLowerCase()}`);
    advance();
  }

  function skip() {
    const [post] = waiting;
    if (!post) return;
    setSkipped((now) => [...now, post.id]);
    advance();
  }

  async function undo() {
    const post = labelled.at(-1);
    if (!post) return;
    setLabelled((now) => now.slice(0, -1));
    const error = await writer.write(post.id, null);
    if (error) {
      setLabelled((now) => [...now, post]);
      return toast(`Not undone. ${error.message}`);
    }
    toast("Label withdrawn");
    setWaiting((now) => [post, ...now.filter(({ id }) => id !== post.id)]);
  }

  return { post: waiting[0], labelled: labelled.length, request, finish, skip, undo };
}
