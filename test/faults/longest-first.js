// The order of the whole suite's files. A long one that started late would run on alone at the end.
const { basename } = require('node:path');
const { default: Sequencer } = require('@jest/test-sequencer');

const SHORTEST_FIRST = ['sequences', 'workflows', 'resources', 'cancels', 'calls'];
const rank = ({ path }) => SHORTEST_FIRST.indexOf(basename(path, '.test.ts'));

module.exports = class extends Sequencer {
  sort(tests) {
    return tests.toSorted((a, b) => rank(b) - rank(a));
  }
};
