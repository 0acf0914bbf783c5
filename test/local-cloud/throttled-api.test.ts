// The typed client against the local API Gateway, with a function that Lambda throttles.
import { SlipwayClient } from '../../lib/client';
import { gateway } from '../../local-cloud/bridges/api-gateway';
import { serve } from '../agent/fixtures';

test('a throttled function is a failed integration, and the client waits for room beyond its attempts', async () => {
  const throttled = { kind: 'refused', status: 429, code: 'TooManyRequestsException' };
  const answers = [
    throttled,
    throttled,
    throttled,
    { kind: 'returned', payload: { statusCode: 200, body: '{"items":[]}' } },
  ];
  const api = { id: 'api', routes: [{ method: 'GET', path: '/clusters', functionArn: 'api' }] };
  const answer = gateway(async () => api as never, 'v1', { invoke: async () => answers.shift() } as never);
  const apiUrl = await serve(async (request, response) => {
    const { status, headers, body } = await answer(request, Buffer.alloc(0));
    response.writeHead(status, headers).end(body);
  });

  const refused = await fetch(`${apiUrl}/clusters`);
  expect([refused.status, (await refused.json()).title]).toEqual([500, 'INTEGRATION_FAILURE']);
  expect(await new SlipwayClient({ apiUrl, credentials: 'unsigned', attempts: 1 }).list()).toEqual([]);
});
