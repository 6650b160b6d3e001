import numpy as np
import pytest

from analysis.sample_bags import joint_state, write_mcap
from cvrl_ros.analysis.analyze import analyze
from cvrl_ros.bags.format import JOINT_STATE
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.job import parse_columns, parse_joints, read_log
from identification.virtual_logs import HEADER, csv_text, swings

ROWS = swings()
TEXT = csv_text(ROWS)
FIRST_ROW = TEXT.splitlines()[1]


@pytest.fixture
def read(tmp_path):
    def read_text(text, columns=None, encoding='utf-8'):
        (tmp_path / 'log.csv').write_bytes(text.encode(encoding))
        return read_log(tmp_path / 'log.csv', parse_columns(columns) if columns else None)

    return read_text


def assert_holds(log, rows):
    np.testing.assert_allclose(np.column_stack([log.time, log.angles, log.torques[:, 1]]), rows, atol=2e-6)


SAME = {
    'plain': TEXT,
    'windows': '\ufeff' + TEXT.replace('\n', '\r\n'),
    'decimal commas': TEXT.replace(',', ';').replace('.', ','),
    'quoted decimal commas': '"' + TEXT.strip().replace(',', '","').replace('.', ',').replace('\n', '"\n"') + '"',
    'spaces and decimal commas': TEXT.replace(',', ' ').replace('.', ','),
    'bars': TEXT.replace(',', ' | '),
    'spaces after commas': TEXT.replace(',', ', '),
    'remarks': TEXT.replace('\n1.9', '\n# knocked; at 10:30:05 on 2/3\n1.9'),
    'quoted and spaced': '"' + TEXT.strip().replace(',', '" "').replace('\n', '"\n"') + '"',
    'tabs': TEXT.replace(',', '\t'),
    'aligned': TEXT.replace(',', '   ').replace('\n', ' \n  '),
    'title and blank lines': 'Run 3, 12 March\n\n' + TEXT.replace('\n', '\n\n,,,\n'),
    'units in the header': csv_text(ROWS, 'Time (s), Shoulder [rad], Elbow [rad], Effort (N·m)'),
    'units below it': csv_text(ROWS, HEADER + '\ns,rad,rad,Nm'),
    'numpy header': '# ' + TEXT,
    'repeated header': TEXT.replace('\n1.000000,', f'\n{HEADER}\n1.000000,'),
    'typeset minus': TEXT.replace('-', '−'),
    'newest first': csv_text(ROWS[::-1]),
    'unix time': csv_text(ROWS + np.array([1.8e9, 0, 0, 0])),
    'wrapped': csv_text(np.column_stack([ROWS[:, 0], (ROWS[:, 1:3] + np.pi) % (2 * np.pi) - np.pi, ROWS[:, 3]])),
}


@pytest.mark.parametrize('form', SAME)
def test_forms_of_one_table_read_alike(read, form):
    log = read(SAME[form])
    assert_holds(log, ROWS)
    assert not log.warnings and not log.torques[:, 0].any()


def test_columns_by_name_or_number(read):
    text = csv_text(np.column_stack([ROWS[:, ::-1], 2 * ROWS[:, 3]]), 'u2,b,a,t,u1')
    for log in read(text, 't,a,b,u1,u2'), read(text.partition('\n')[2], '4,3,2,5,1'):
        assert_holds(log, ROWS)
        np.testing.assert_allclose(log.torques[:, 0], 2 * ROWS[:, 3])


@pytest.mark.parametrize(
    'text',
    [
        TEXT + '3.0,0.5',
        TEXT + 'Total,1,2,3\n',
        TEXT + FIRST_ROW.replace('0.0', '2.99', 1),
        csv_text(ROWS, HEADER + '\n0,0,NaN,0'),
    ],
)
def test_samples_that_are_left_out_are_counted(read, text):
    log = read(text)
    assert_holds(log, ROWS)
    assert log.warnings[0].startswith('1 of 301 samples')


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        (csv_text(ROWS * [1000, 1, 1, 1]), 'milliseconds'),
        (csv_text(ROWS * [1, 57.3, 57.3, 1]), 'degrees'),
        (csv_text(ROWS * [1, 1, 57.3, 1]), 'elbow angle .* degrees'),
        (csv_text(ROWS, 'time,shoulder (deg),elbow,effort'), 'is in deg'),
        (csv_text(ROWS, HEADER + '\ns,rad,rad,mNm'), 'is in mnm'),
        (csv_text(ROWS * [1, 1, 1, 0]), 'torque is always zero'),
        (csv_text(ROWS * [1, 0, 1, 1]), 'shoulder never moves'),
        (csv_text(ROWS * [1, 1, 1, 1e9]), 'exceeds'),
        (csv_text(ROWS[:20]), '20 whole samples'),
        (csv_text(np.vstack([ROWS, ROWS])), 'line 302: time jumps back'),
        (csv_text(ROWS, 't,a,b,u'), 'found: t, a, b, u.*--columns'),
        (csv_text(np.hstack([ROWS, ROWS[:, :1]]), HEADER + ',time'), 'several columns'),
        (TEXT.replace('.', ','), 'decimal commas'),
        (TEXT.replace(',', ';').replace('2.000000;', '2,000000;'), 'decimal mark'),
        (TEXT.replace(FIRST_ROW, FIRST_ROW + ' Nm'), 'line 2: `1.000000 Nm`'),
        (TEXT + '3,0,0,0,7\n', 'line 302 has 5 cells'),
        (TEXT.replace('\n1.000000,', '\n#DIV/0!,'), 'line 102: `#DIV'),
        ('', 'four numbers'),
        ('12,5000,base,hip,knee,0.1,0.2,0.0,0.3\n' * 99, 'ros2 topic echo --csv.*ros2 bag record'),
        ('t:1,a:2,b:3,u:4\n' * 99, 'serial monitor.*found: t, a, b, u'),
        (HEADER + ''.join(f'\n{row[0]},{row[1]},{row[2]},\n{row[0] + 9},,,1' for row in ROWS[:99]), 'different times'),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_tables_are_refused_with_the_cause(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_other_encodings_and_bad_column_lists_are_refused(read):
    with pytest.raises(BadInput, match='UTF-8'):
        read(TEXT, encoding='utf-16')
    for columns in ('a,b,c', 'a,a,b,c', 'a,,b,c'):
        with pytest.raises(BadInput, match='four or five'):
            parse_columns(columns)


def message(seconds, names, positions, efforts=()):
    stamp = 10**18 + round(seconds * 1e9)
    return '/joint_states', JOINT_STATE, stamp, joint_state(names, positions, effort=efforts, stamp=stamp)


def joint_states(topic, names=('elbow', 'shoulder')):
    """As the plant publishes them: each effort is the one that held before the stamp."""
    held = np.concatenate([[0], ROWS[:-1, 3]])
    return [
        (topic, *message(row[0], list(names), row[[2, 1]], [effort, 0])[1:])
        for row, effort in zip(ROWS, held, strict=True)
    ]


@pytest.mark.parametrize('topic', ['/second/joint_states', '/arm/encoders'])
def test_a_runs_bag_gives_the_same_log(tmp_path, topic):
    observation = '/second/seen', JOINT_STATE, 0, joint_state(['shoulder', 'elbow'], [0, 0], frame_id='0/0')
    (tmp_path / 'bag').mkdir()
    write_mcap(tmp_path / 'bag/0.mcap', [*joint_states(topic), observation])
    assert_holds(read_log(tmp_path).until(2.985), ROWS[:-1])


def test_among_several_rigs_the_topic_chooses(tmp_path):
    bag = write_mcap(tmp_path / 'two.mcap', joint_states('/a/joint_states')[:99] + joint_states('/joint_states'))
    with pytest.raises(BadInput, match='one Acrobot with --topic'):
        read_log(bag)
    assert len(read_log(bag, topic='a/joint_states').time) == 99


def test_joints_of_other_names_are_read_from_the_bag_and_from_its_analysis(tmp_path):
    bag = write_mcap(tmp_path / 'other.mcap', joint_states('/joint_states', ('knee', 'hip')))
    with pytest.raises(BadInput, match='--joints with 2 of: knee, hip'):
        read_log(bag)
    analyze(bag, tmp_path / 'out')
    for path in (bag, tmp_path / 'out/joints.csv'):
        assert_holds(read_log(path, joints=parse_joints('hip, knee')).until(2.985), ROWS[:-1])


def test_another_publishers_joints_are_passed_over(tmp_path):
    gripper = [message(time + 0.004, ['gripper'], [0.1], [5.0]) for time in ROWS[:, 0]]
    log = read_log(write_mcap(tmp_path / 'bag.mcap', joint_states('/joint_states') + gripper))
    assert_holds(log.until(2.985), ROWS[:-1])
    assert not log.warnings


def test_joints_in_separate_messages_are_read_at_one_time(tmp_path):
    shoulder = [message(time, ['shoulder'], [angle]) for time, angle in ROWS[:, :2]]
    elbow = [message(time, ['elbow'], [4 * np.sin(3 * time)], [0.5]) for time in np.arange(-0.004, 3, 0.007)]
    log = read_log(write_mcap(tmp_path / 'bag.mcap', shoulder + elbow))
    assert_holds(log, np.column_stack([ROWS[:, :3], np.full(len(ROWS), 0.5)]))
    assert not log.warnings


def test_two_sources_of_the_same_joints_are_refused(tmp_path):
    zeros = [message(time + 0.004, ['shoulder', 'elbow'], [0, 0]) for time in ROWS[::10, 0]]
    with pytest.raises(BadInput, match='two sources'):
        read_log(write_mcap(tmp_path / 'bag.mcap', joint_states('/joint_states') + zeros))


def test_a_torque_in_rows_of_its_own_keeps_its_impulse(read):
    lines = [f'{time},{shoulder},{elbow},,base\n{time + 0.0025},,,{torque},' for time, shoulder, elbow, torque in ROWS]
    log = read('\n'.join(['__time,/js/a,/js/b,/cmd,/js/frame', *lines]), '__time,/js/a,/js/b,/cmd')
    means = 0.25 * ROWS[:-1, 3] + 0.75 * ROWS[1:, 3]
    assert_holds(log, np.column_stack([ROWS[:-1, 0], ROWS[1:, 1:3], means]))


def test_an_export_from_plotjuggler_needs_no_columns(read):
    text = csv_text(ROWS, '__time,/js/shoulder/position,/js/elbow/position,/cmd/data')
    assert_holds(read('Run 3\n' + text.replace(',', ';')), ROWS)
    header = '__time,/js/elbow/effort,/js/elbow/position,/js/elbow/velocity,/js/shoulder/position'
    states = np.column_stack([ROWS[:, 0], np.roll(ROWS[:, 3], 1), ROWS[:, [2, 0, 1]]])
    assert_holds(read(csv_text(states, header)).until(2.985), ROWS[:-1])
    with pytest.raises(BadInput, match='--columns'):
        read(csv_text(states, header.replace('elbow/effort', 'either')))


@pytest.mark.parametrize('stamp', ['', '21:04:59.125 -> '])
@pytest.mark.parametrize('form', ['{},{},{},{}', 't:{},a:{},b:{},u:{}', 't: {}\ta: {}\tb: {}\tu: {}'])
def test_text_from_a_serial_monitor_is_read(read, stamp, form):
    log = read('\n'.join(stamp + form.format(*row) for row in ROWS), 't,a,b,u' if ':' in form else '1,2,3,4')
    np.testing.assert_allclose(log.angles[-299:], ROWS[1:, 1:3], atol=2e-6)
    np.testing.assert_allclose(log.torques[-299:, 1], ROWS[1:, 3], atol=2e-6)


@pytest.mark.parametrize('columns', ['%time,#1,q (rad),τ', 'TIME,1,q,τ'])
def test_a_header_is_matched_as_typed(read, columns):
    assert_holds(read(csv_text(ROWS, '%time,#1,q (rad),τ'), columns), ROWS)


def test_of_a_resumed_run_the_last_bag_is_used(tmp_path):
    for name, messages in (('bag', joint_states('/joint_states')[:3]), ('bag-2', joint_states('/joint_states'))):
        (tmp_path / name).mkdir()
        write_mcap(tmp_path / name / '0.mcap', messages)
    log = read_log(tmp_path)
    assert len(log.time) == len(joint_states('/joint_states'))
    assert 'only bag-2 is used' in log.warnings[-1]
