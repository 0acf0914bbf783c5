import { like } from '../../endpoint/glob';
import { editXml } from '../../endpoint/reply';
import type { Rule } from '../../endpoint/rule';
import { editList, elements, text, type Xml } from '../../endpoint/xml';
import { filtersOf, LISTINGS, withFilters } from './listings';

export interface Overlay {
  describe: string;
  /** Fields to show in place of moto's, by resource id. */
  fields: Map<string, Xml>;
  /** Gives an item's values for a filter that moto cannot answer, or `undefined` for a filter that it can. */
  filter(name: string): ((item: Xml) => string[]) | undefined;
}

/** Drops listed resources, and the reservations that this leaves empty. */
export function keepOnly(result: Xml, items: string, keep: (item: Xml) => boolean): void {
  editList(result, items, (listed) => listed.filter(keep));
  if (!result.reservationSet) return;
  editList(result, 'reservationSet.item', (all) => all.filter((one) => elements(one, 'instancesSet.item').length > 0));
}

/** Shows states that moto does not have, and filters by what is shown. */
export function overlayRule({ describe, fields, filter }: Overlay): Rule {
  const listing = LISTINGS.find((each) => each.describe === describe);
  if (!listing) throw new Error(`${describe} is not a known listing.`);
  return {
    service: 'ec2',
    actions: [describe],
    async handle(call, next) {
      const filters = filtersOf(call);
      // A state may begin or end while moto answers.
      const before = new Map(fields);
      const ours = before.size > 0 ? filters.filter(({ name }) => filter(name)) : [];
      const theirs = filters.filter((each) => !ours.includes(each));
      const reply = await next(ours.length > 0 ? withFilters(call, theirs) : call);
      if (ours.length + before.size + fields.size === 0) return reply;
      return editXml(reply, (result) =>
        keepOnly(result, listing.items, (item) => {
          const id = text(item, listing.idField);
          Object.assign(item, fields.get(id) ?? before.get(id));
          return filters.every(({ name, values }) => {
            const actual = filter(name)?.(item);
            return !actual || values.some((glob) => actual.some((value) => like(glob, value)));
          });
        }),
      );
    },
  };
}
