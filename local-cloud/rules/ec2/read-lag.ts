// Sources: SDK DescribeInstances (reads are eventually consistent); gardener/gardener-extension-provider-aws#1947.
import { list, requestedTags } from '../../endpoint/call';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { AwsError, editXml, succeeded } from '../../endpoint/reply';
import type { Rule, RuleContext, RuleSet } from '../../endpoint/rule';
import { stableName } from '../../endpoint/stable-name';
import { text } from '../../endpoint/xml';
import { LISTINGS, type Listing } from './listings';
import { keepOnly } from './overlay';

/** For a moment after a create, a read by id finds nothing and a listing leaves the new resource out. */
function lagOf({ clock, duration }: RuleContext, listing: Listing): Rule[] {
  const unseen = new Set<string>();
  const idPattern = new RegExp(`<${listing.idField}>([^<]+)<`, 'g');
  return [
    {
      service: 'ec2',
      actions: [listing.create],
      async handle(call, next) {
        const reply = await next(call);
        // A group's instances are listed by Auto Scaling first, but a test's fixtures should be there at once.
        if (!succeeded(reply) || (call.caller === INTERNAL_CALLER && call.action !== 'RunInstances')) return reply;
        for (const [, id = ''] of reply.body.toString().matchAll(idPattern)) {
          unseen.add(id);
          clock.after(duration('readLag', stableName(requestedTags(call.params))), () => unseen.delete(id));
        }
        return reply;
      },
    },
    {
      service: 'ec2',
      actions: [listing.describe],
      async handle(call, next) {
        if (call.caller === INTERNAL_CALLER) return next(call);
        const early = list(call.params, listing.idParameter).find((id) => unseen.has(id));
        if (early) throw new AwsError(listing.notFound, `The ID '${early}' does not exist`);
        const reply = await next(call);
        if (![...unseen].some((id) => reply.body.includes(id))) return reply;
        return editXml(reply, (result) =>
          keepOnly(result, listing.items, (item) => !unseen.has(text(item, listing.idField))),
        );
      },
    },
  ];
}

export const readLag: RuleSet = (context) => LISTINGS.flatMap((listing) => lagOf(context, listing));
