import type { Run, Stage } from '../../engine/task';
import { seconds } from '../../spec/values/durations';

// How long the stages that wait for machines may take, by the spec's `timeouts`.

type Limits = Pick<Stage, 'deadlineSeconds' | 'timeoutHint'>;

const timeoutHint = '`slipway diagnose NAME` gathers the logs. `slipway apply` resumes where this stopped.';
const bootstrapSeconds = ({ cluster }: Run): number => seconds(cluster.spec.timeouts.bootstrap);

export const BOOT_LIMITS: Limits = { deadlineSeconds: bootstrapSeconds, timeoutHint };

export const ROLL_LIMITS: Limits = {
  deadlineSeconds: (run) => bootstrapSeconds(run) + seconds(run.cluster.spec.timeouts.drain),
  timeoutHint,
};
