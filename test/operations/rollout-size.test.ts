// The Rollout workflow's own function, with a model of the table and of the clusters' updates, which take ten polls each.
import { INVOCATIONS_IN_AN_EXECUTION, ROLLOUT_STEPS, runRolloutState } from '../../lib/operations/rollout/steps';

let mockRollout;
let mockTurns;
const mockStarted = [];

jest.mock('../../lib/store/table/rollouts', () => ({
  getRollout: async () => ({ ...mockRollout }),
  endRollout: async (_id, status) => Object.assign(mockRollout, { status }),
  listTurns: async (_id, wave) => mockTurns.filter((turn) => turn.wave <= wave),
  updateRunningRollout: async (_id, fields) => Boolean(Object.assign(mockRollout, fields)),
}));
jest.mock('../../lib/operations/rollout/executions', () => ({
  startRolloutExecution: async (rollout, execution) => mockStarted.push({ rollout, execution }),
}));
jest.mock('../../lib/operations/rollout/turn', () => ({
  takeTurn: async (_rollout, turn) => Object.assign(turn, { status: 'running', polls: 0, updates: turn.updates + 1 }),
  followTurn: async (_rollout, turn) => Object.assign(turn, ++turn.polls === 10 && { status: 'succeeded' }),
  untriedImage: () => undefined,
  checkTurns: async (_rollout, turns, suspectsOnly) => {
    for (const turn of turns) turn.soaked = suspectsOnly ? turn.soaked : true;
  },
}));

/** A Task state has five, and a Choice and a Wait state two each. The rollout of twenty clusters checks this. */
const EVENTS_AN_INVOCATION = 9;

test('a modelled rollout of 1,000 clusters with the longest names keeps each payload and history within the limits', async () => {
  const request = { waves: ['a', 'b', 'c'], soak: '0s', maxParallel: 3 };
  mockRollout = { id: '20270102t000000000-abcdef', status: 'running', wave: 1, request };
  mockTurns = Array.from({ length: 1_000 }, (_, index) => ({
    name: String(index).padStart(200, 'n'),
    wave: index < 10 ? 1 : index < 400 ? 2 : 3,
    status: 'waiting',
    updates: 0,
  }));
  mockStarted.push({ rollout: mockRollout.id, execution: 1 });

  let [mostBytes, mostInvocations] = [0, 0];
  for (let input of mockStarted) {
    for (let steps = Object.values(ROLLOUT_STEPS); input.status !== 'ended'; ) {
      input = await runRolloutState({ step: steps[0], execution: 'arn', input });
      if (input.status === 'done') steps = steps.toReversed();
      mostBytes = Math.max(mostBytes, JSON.stringify(input).length);
      mostInvocations = Math.max(mostInvocations, input.invocations);
    }
  }
  expect(mockRollout.status).toBe('succeeded');
  expect(mockTurns.filter(({ status, updates }) => status !== 'succeeded' || updates !== 1)).toEqual([]);
  expect(mockStarted).toHaveLength(4);
  expect(mostInvocations).toBe(INVOCATIONS_IN_AN_EXECUTION + 1);
  expect(mostInvocations * EVENTS_AN_INVOCATION).toBeLessThan(25_000 / 2);
  expect(mostBytes).toBeLessThan(1_000);
});
