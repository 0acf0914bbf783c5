import { rolloutExecutionArn } from '../../operations/rollout/executions';
import * as rollouts from '../../operations/rollout/requests';
import * as table from '../../store/table/rollouts';
import type { Body } from '../contracts';
import { pageAnswer, pageRequest } from '../paging';
import type { Handler } from '../request';
import type { Rollout, RolloutSummary } from '../rollout-schema';
import { patternFromPath } from '../routes';
import { consoleUrl } from '../views';

/** The soak lets two sweeps pass. Three updates leave room in a new account's Lambda concurrency of ten. */
const DEFAULTS = { soak: '10m', maxParallel: 3 };

function requestOf(name: string, { etag: _, updateImage, ...body }: Body<'startRollout'>): table.RolloutRequest {
  return { ...DEFAULTS, ...body, updateImage: updateImage || undefined, names: patternFromPath(name) };
}

const clustersOf = (turns: table.Turn[]): Rollout['clusters'] =>
  turns.map(({ name, wave, status, operation, detail }) => ({ name, wave, status, operation, detail }));

function summaryOf(record: table.RolloutRecord): RolloutSummary {
  const { id, status, request, wave, soakUntil, requestedBy, startedAt, endedAt, error } = record;
  const url = consoleUrl(rolloutExecutionArn(record));
  return { id, status, ...request, wave, soakUntil, requestedBy, startedAt, endedAt, consoleUrl: url, error };
}

const viewOf = ({ record, turns }: rollouts.Rollout): Rollout => ({
  ...summaryOf(record),
  clusters: clustersOf(turns),
});

export const previewRollout: Handler<'previewRollout'> = async ({ params, body }) => {
  const request = requestOf(params.name, body);
  const { turns, problems, etag } = await rollouts.previewRollout(request);
  return { clusters: clustersOf(turns), soak: request.soak, maxParallel: request.maxParallel, problems, etag };
};

export const startRollout: Handler<'startRollout'> = async ({ params, body, requester }) =>
  viewOf(await rollouts.startRollout(requestOf(params.name, body), requester.caller, body.etag));

export const cancelRollout: Handler<'cancelRollout'> = async ({ params, requester }) =>
  viewOf(await rollouts.cancelRollout(params.id, patternFromPath(params.name), requester.caller));

export const getRollout: Handler<'getRollout'> = async ({ params }) => viewOf(await rollouts.readRollout(params.id));

export const listRollouts: Handler<'listRollouts'> = async ({ query }) => {
  const page = await table.listRollouts(pageRequest(query));
  const items = await Promise.all(page.items.map(rollouts.reconciled));
  return pageAnswer({ ...page, items }, summaryOf, ({ id }) => id);
};
