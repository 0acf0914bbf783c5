import { isSelector, selects } from '../../lib/spec/selector';

const LABELS = { env: 'dev', 'example.com/team': 'a', canary: '' };

test.each([
  ['env=dev', true],
  ['env == dev , example.com/team=a', true],
  ['env=dev,example.com/team=b', false],
  ['env!=prod', true],
  ['tier!=gold', true],
  ['canary', true],
  ['canary=', true],
  ['!canary', false],
  ['constructor', false],
])('%s: %s', (selector, selected) => {
  expect([isSelector(selector), selects(selector, LABELS)]).toEqual([true, selected]);
});

test.each(['', 'env=dev,', '=dev', 'env in (dev)', 'env:dev', '!env=dev'])(
  '"%s" is no selector, and selects nothing',
  (text) => {
    expect([isSelector(text), selects(text, LABELS)]).toEqual([false, false]);
  },
);
