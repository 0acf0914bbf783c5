import { logged } from '../lib/logged';
import { workflowHandler } from '../lib/operations/lifecycle/step';
import { restoreWorkflow } from '../statemachines/restore';

export const handler = logged(workflowHandler(restoreWorkflow));
