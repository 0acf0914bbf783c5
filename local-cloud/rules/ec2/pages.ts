// Sources: SDK DescribeInstances; boto/boto3#2888 (a filtered page can be empty and still carry a token).
import { createHash } from 'node:crypto';
import { type Call, withParams } from '../../endpoint/call';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { AwsError, editXml, xmlReply } from '../../endpoint/reply';
import type { Rule, RuleSet } from '../../endpoint/rule';
import { elements, text } from '../../endpoint/xml';
import { filtersOf, LISTINGS, type Listing } from './listings';
import { keepOnly } from './overlay';

const MAX_FILTER_VALUES = 200;
const SHORT_PAGE = 2;
/** Without it moto cuts some listings short and gives no token. */
const EVERYTHING = '1000000';

/** A token holds the last id given, and is good only with the filters that it was made for. */
function tokenOf(call: Call, lastId: string): string {
  return `${createHash('sha256')
    .update(JSON.stringify(filtersOf(call)))
    .digest('hex')
    .slice(0, 12)}${lastId}`;
}

function lastIdOf(call: Call): string {
  const prefix = tokenOf(call, '');
  const { NextToken = prefix } = call.params;
  if (!NextToken.startsWith(prefix)) throw new AwsError('InvalidPaginationToken', 'The token is not of this request.');
  return NextToken.slice(prefix.length);
}

function pagesOf({ describe, idParameter, idField, items }: Listing, shortPages: boolean): Rule {
  return {
    service: 'ec2',
    actions: [describe],
    async handle(call, next) {
      const { MaxResults, NextToken } = call.params;
      const filters = filtersOf(call);
      if (filters.flatMap(({ values }) => values).length > MAX_FILTER_VALUES) {
        throw new AwsError('FilterLimitExceeded', `A call can have at most ${MAX_FILTER_VALUES} filter values.`);
      }
      if (call.params[`${idParameter}.1`]) {
        if (!MaxResults) return next(call);
        throw new AwsError('InvalidParameterCombination', `${idParameter} cannot be used with MaxResults.`);
      }

      const short = shortPages && call.caller !== INTERNAL_CALLER;
      const size = short ? SHORT_PAGE : Number(MaxResults ?? 0);
      const lastId = lastIdOf(call);
      if (size && filters.length > 0 && !NextToken) return xmlReply(call, { nextToken: tokenOf(call, '') });
      const reply = await next(withParams(call, { MaxResults: EVERYTHING, NextToken: undefined }));
      if (!size) return reply;
      return editXml(reply, (result) => {
        const ids = elements(result, items).map((item) => text(item, idField));
        const rest = ids.filter((id) => id > lastId).sort();
        const page = rest.slice(0, size);
        keepOnly(result, items, (item) => page.includes(text(item, idField)));
        result.nextToken = rest.length > size ? tokenOf(call, page.at(-1) ?? '') : undefined;
      });
    },
  };
}

export const pages: RuleSet = ({ shortPages }) =>
  LISTINGS.filter(({ describe }) => describe !== 'DescribeAddresses').map((listing) => pagesOf(listing, shortPages));
