import { applyWorkflow } from './apply';
import { deleteWorkflow } from './delete';
import { restoreWorkflow } from './restore';
import { retireWorkflow } from './retire';
import { rolloutDefinition } from './rollout';
import type { Define } from './shared/definition';
import { operationDefinition, retireDefinition } from './shared/definition';
import { stopWorkflow } from './stop';
import { sweepDefinition } from './sweep';

export const DEFINITIONS = {
  apply: operationDefinition(applyWorkflow),
  delete: operationDefinition(deleteWorkflow),
  restore: operationDefinition(restoreWorkflow),
  stop: operationDefinition(stopWorkflow),
  retire: retireDefinition(retireWorkflow),
  rollout: rolloutDefinition,
  sweep: sweepDefinition,
} satisfies Record<string, Define>;
