import { applyWorkflow } from './apply';
import { deleteWorkflow } from './delete';
import { restoreWorkflow } from './restore';
import { retireWorkflow } from './retire';
import type { Define } from './shared/definition';
import { operationDefinition, retireDefinition } from './shared/definition';
import { sweepDefinition } from './sweep';

export const DEFINITIONS = {
  apply: operationDefinition(applyWorkflow),
  delete: operationDefinition(deleteWorkflow),
  restore: operationDefinition(restoreWorkflow),
  retire: retireDefinition(retireWorkflow),
  sweep: sweepDefinition,
} satisfies Record<string, Define>;
