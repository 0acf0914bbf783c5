import { logged } from '../lib/logged';
import { runRetireStep } from '../lib/operations/lifecycle/retire';

export const handler = logged(runRetireStep);
