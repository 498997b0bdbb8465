<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>신규시설투자등</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000001">가람반도체</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 투자 내용</TITLE>
<P>전기차용 전력 반도체 공장을 증설하는 데 900억 원을 투자합니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
