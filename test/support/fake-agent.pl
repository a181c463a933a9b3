# A `command` harness that does what the test at the other end of a socket tells it to. The suite starts hundreds,
# and Perl starts several times faster than Node. Each message is a line of fields in hex.
use Socket;

my ($path, $harness) = @ARGV;
sub read_all { local $/; scalar readline $_[0] }
my $prompt = read_all(STDIN);
socket(my $test, AF_UNIX, SOCK_STREAM, 0) or die "socket: $!";
connect($test, pack_sockaddr_un($path)) or die "connect: $!";
$| = 1;
select $test;
$| = 1;
sub send_to_test { print $test join(" ", map { unpack "H*", $_ } @_), "\n" }

sub shell {
  my @outputs = map { open(my $file, "+>>", undef) or die "open: $!"; $file } 1, 2;
  my $child = fork() // die "fork: $!";
  if ($child == 0) {
    open(STDIN, "<", "/dev/null");
    open(STDOUT, ">&", $outputs[0]);
    open(STDERR, ">&", $outputs[1]);
    exec "sh", "-c", $_[0];
    die "exec: $!";
  }
  waitpid($child, 0);
  return $? & 127 ? 128 + ($? & 127) : $? >> 8, map { seek($_, 0, 0); read_all($_) } @outputs;
}

send_to_test($prompt, $harness, $ENV{COPPICE_MODEL} // ());
while (my $line = <$test>) {
  chomp $line;
  my ($action, $text, $code) = map { pack "H*", $_ } split / /, $line, -1;
  if ($action eq "sh") {
    send_to_test(shell($text));
    next;
  }
  print STDOUT $text;
  exit $code if $action eq "finish";
  send_to_test();
}
exit 1;
