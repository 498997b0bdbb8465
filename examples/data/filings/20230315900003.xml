<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME ACODE="11011">사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000003">다온해운 주식회사</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>II. 사업의 내용</TITLE>
<SECTION-2><TITLE>1. 사업의 개요</TITLE>
<P>당사는 컨테이너선과 벌크선으로 국제 화물을 운송합니다.</P>
<P>운임과 연료 가격의 변동은 영업이익에 큰 영향을 줍니다.</P>
<P>환경 규제에 대응하여 친환경 선박 여섯 척을 발주하였습니다.</P>
<P>보유 선박은 2023. 4. 1. 현재 마흔두 척입니다.</P>
<P>환율 위험은 통화 선도 계약으로 관리합니다.</P>
</SECTION-2>
<SECTION-2><TITLE>2. 매출</TITLE>
<TABLE><TR><TH>구분</TH><TH><당기></TH></TR><TR><TD>매출액</TD><TD>4,936</TD></TR></TABLE>
</SECTION-2>
</SECTION-1>
</BODY>
</DOCUMENT>
