import { serveInvocations } from '../local-cloud/lambda/runtime';

serveInvocations();
