// Source: SDK GetProducts, for the error. No price is made up here: clients fall back on what they ship.
import { AwsError } from '../endpoint/reply';
import { guard, type RuleSet } from '../endpoint/rule';

export const noPrices: RuleSet = () => [
  guard('pricing', undefined, () => {
    throw new AwsError('NotFoundException', 'The local cloud has no price list.');
  }),
];
