import { logged } from '../lib/logged';
import { handleEvent } from '../lib/operations/events';

export const handler = logged(handleEvent);
