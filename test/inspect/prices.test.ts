import { pricing } from '../../lib/aws/pricing';
import { priceOf } from '../../lib/inspect/plan/prices';

// The figures are made up: only the shape is the Pricing API's.
const entry = (usagetype, USD) =>
  JSON.stringify({
    product: { attributes: { usagetype } },
    terms: { OnDemand: { term: { priceDimensions: { rate: { pricePerUnit: { USD } } } } } },
  });

afterEach(() => jest.restoreAllMocks());

test('the hourly charge is picked from every page, and then cached', async () => {
  const send = jest
    .spyOn(pricing(), 'send')
    .mockResolvedValueOnce({ PriceList: [entry('EU-NatGateway-Bytes', '7')], NextToken: 'more' })
    .mockResolvedValueOnce({
      PriceList: [entry('EU-RegionalNatGateway-Hours', '8'), entry('EU-NatGateway-Hours', '0.5')],
    });
  for (const _ of [1, 2])
    expect(await priceOf('nat-gateway', 'eu-west-1')).toEqual({ usd: 0.5, source: 'pricing-api' });
  expect(send).toHaveBeenCalledTimes(2);
  expect(send.mock.calls[0][0].input.Filters).toContainEqual({
    Type: 'TERM_MATCH',
    Field: 'regionCode',
    Value: 'eu-west-1',
  });
});

test('an answer without the charge leads to the table, or to no price', async () => {
  jest
    .spyOn(pricing(), 'send')
    .mockResolvedValue({ PriceList: [entry('LCUUsage', '9'), entry('TS-LoadBalancerUsage', '9')] });
  expect(await priceOf('load-balancer', 'us-east-1')).toEqual({ usd: 0.0225, source: 'fallback-table' });
  expect(await priceOf('volume/io2', 'us-east-1')).toBeUndefined();
});
