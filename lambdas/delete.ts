import { logged } from '../lib/logged';
import { workflowHandler } from '../lib/operations/lifecycle/step';
import { deleteWorkflow } from '../statemachines/delete';

export const handler = logged(workflowHandler(deleteWorkflow));
