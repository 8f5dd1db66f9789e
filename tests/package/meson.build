# The other tests here build gpuscope anew, many times over, so they have a command of their own: ./run.
test(
  'api_reference_is_complete_and_current',
  python,
  args: [files('../../docs/generate_api.py'), '--check'],
  suite: 'package',
)
